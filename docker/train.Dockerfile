# hullcast-train. Build from the repository's root.
# For a GPU, add --build-arg TENSORFLOW='tensorflow[and-cuda]'. That is CUDA 12 and serving needs
# CUDA 13, so the two can't share an image.
FROM python:3.11-slim-bookworm
ARG TENSORFLOW=tensorflow
RUN --mount=target=/source pip install --no-cache-dir "/source[train]" "$TENSORFLOW"
RUN useradd --create-home --uid 10001 hullcast && install -d -o hullcast /data
# Keeping freed memory in the process makes training faster. HOME suits any --user.
ENV MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_TRIM_THRESHOLD_=4000000000 \
  HULLCAST_DEVICE=cpu HOME=/tmp
USER 10001
WORKDIR /data
ENTRYPOINT ["hullcast-train"]
CMD ["--help"]
