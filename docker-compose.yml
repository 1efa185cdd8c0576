name: hullcast

x-hullcast: &hullcast
  build: { context: ., dockerfile: docker/serve.Dockerfile, target: cpu }
  environment:
    HULLCAST_DATABASE_URL: postgresql://hullcast@postgres/hullcast
    PGPASSWORD: &password ${POSTGRES_PASSWORD:-hullcast}
    HULLCAST_REDIS_URL: redis://redis:6379/0
    HULLCAST_BROKER_URL: redis://redis:6379/1
    HULLCAST_API_KEY: ${HULLCAST_API_KEY:-}
    HULLCAST_ALLOWED_HOSTS: ${HULLCAST_ALLOWED_HOSTS:-}
  # For the weights that `hullcast models fetch` downloads.
  volumes: ["data:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
    # Offline, the service still starts, with a learned hull.
    references: { condition: service_completed_successfully, required: false }
  restart: unless-stopped
  # Long enough for the largest screen to finish.
  stop_grace_period: 3m

x-gpu: &gpu
  profiles: [gpu]
  build: { context: ., dockerfile: docker/serve.Dockerfile, target: cuda }
  deploy:
    resources:
      reservations:
        devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

x-worker: &worker
  command: [worker]
  # The image's check is for the API.
  healthcheck: { disable: true }

services:
  api:
    <<: *hullcast
    command: [serve, --host, 0.0.0.0, --workers, "${API_WORKERS:-1}"]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: [*worker, *hullcast]

  api-gpu:
    <<: [*gpu, *hullcast]
    ports: ["127.0.0.1:8001:8000"]

  worker-gpu:
    <<: [*gpu, *worker, *hullcast]

  references:
    <<: [*worker, *hullcast]
    command: [references, fetch, --if-empty]
    depends_on:
      postgres: { condition: service_healthy }
    restart: "no"

  redis:
    image: redis:8-alpine
    # Only cached answers expire, so only they are evicted. Jobs live in the database.
    command: [redis-server, --save, "", --maxmemory, 512mb, --maxmemory-policy, volatile-lru]
    healthcheck: { test: [CMD, redis-cli, ping], interval: 3s, retries: 20 }
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: hullcast
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    # Over TCP, since the server that sets up a new database listens only on its socket.
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, hullcast], interval: 3s, retries: 40 }
    restart: unless-stopped

volumes:
  data:
  database:
