# Needs POSTGRES_PASSWORD in .env. docs/operating.md has the steps.

x-feedline: &feedline
  build: .
  environment:
    FEEDLINE_DATABASE_URL: postgresql://feedline@postgres/feedline
    FEEDLINE_REDIS_URL: redis://redis
    FEEDLINE_WEBHOOK_HOSTS: ${FEEDLINE_WEBHOOK_HOSTS:-}
    # Apart from the URL, so that no character of it needs escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a password for the database in .env}
  volumes: [files:/data]
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  api:
    <<: *feedline
    command: [api, --host, 0.0.0.0]
    ports: ["${FEEDLINE_BIND:-127.0.0.1:8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 30s

  worker:
    <<: *feedline
    command: [worker]

  migrate:
    <<: *feedline
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: feedline
      POSTGRES_PASSWORD: *password
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    restart: unless-stopped
    healthcheck:
      # Over TCP, because the server that runs while the image sets up listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, feedline]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    command: [redis-server, --save, ""] # it holds only wake-ups, which the workers send again
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

volumes:
  files:
  postgres:
