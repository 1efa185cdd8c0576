# The service and its workers. Build from the repository's root, with the target `cpu` or `cuda`.
FROM python:3.11-slim-bookworm AS wheel
COPY pyproject.toml README.md LICENSE /source/
COPY app /source/app
COPY models /source/models
COPY training /source/training
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel /source

FROM python:3.11-slim-bookworm AS base
RUN useradd --create-home --uid 10001 hullcast && install -d -o hullcast /data
ENV HULLCAST_DATA_DIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
  CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready', timeout=8)"]
ENTRYPOINT ["hullcast"]
CMD ["serve", "--host", "0.0.0.0"]

# CUDA and cuDNN come as wheels. NVIDIA's container toolkit adds the host's driver.
FROM base AS cuda
RUN --mount=from=wheel,source=/wheel,target=/wheel \
  pip install --no-cache-dir "$(echo /wheel/*.whl)[postgres,cuda]"
ENV HULLCAST_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM base AS cpu
RUN --mount=from=wheel,source=/wheel,target=/wheel \
  pip install --no-cache-dir "$(echo /wheel/*.whl)[postgres]"
ENV HULLCAST_DEVICE=cpu
USER 10001
