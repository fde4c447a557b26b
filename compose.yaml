# Settings and models' keys come from .env. See docs/guides/deploy.md.
x-eqbench: &eqbench
  build: .
  restart: unless-stopped
  init: true
  # Time for model calls that are under way to be stored.
  stop_grace_period: 40s
  env_file: .env
  environment:
    DATABASE_URL: postgresql://eqbench:${POSTGRES_PASSWORD:?set it in .env}@postgres/eqbench
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *eqbench
    command: [serve, --host, 0.0.0.0, --workers, "${WORKERS:-2}"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://localhost:8000/healthz')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: *eqbench
    command: [worker]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: eqbench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, eqbench]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    # It only wakes the workers. Jobs are rows in PostgreSQL.
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:
