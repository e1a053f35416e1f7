# Icefork on PostgreSQL and S3, to try on one machine. See docs/deploying.md.
name: icefork

x-s3-secret: &s3-secret ${S3_SECRET:?set it to 8 or more random letters and digits}

services:
  icefork:
    build: .
    restart: unless-stopped
    ports: ["127.0.0.1:8181:8181"]
    environment:
      # No traffic leaves this machine.
      ICEFORK_INSECURE_NO_TLS: "true"
      ICEFORK_DATABASE: postgres://icefork:${POSTGRES_PASSWORD}@postgres/icefork?sslmode=disable
      ICEFORK_WAREHOUSE: s3://lake/warehouse
      ICEFORK_BOOTSTRAP_CREDENTIAL: admin:${ADMIN_SECRET:?set it to 32 random letters and digits}
      # Engines run on the host.
      ICEFORK_S3_CLIENT_ENDPOINT: http://127.0.0.1:9000
      ICEFORK_S3_DELEGATION: vended-credentials
      AWS_ENDPOINT_URL: http://s3:9000
      AWS_ACCESS_KEY_ID: icefork
      AWS_SECRET_ACCESS_KEY: *s3-secret
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: icefork
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to random letters and digits}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, icefork]
      interval: 2s
      retries: 30

  s3:
    image: minio/minio:RELEASE.2025-01-20T14-49-07Z
    restart: unless-stopped
    # A folder in its data is a bucket.
    entrypoint: [sh, -c, mkdir -p /data/lake && exec minio server /data]
    ports: ["127.0.0.1:9000:9000"]
    environment:
      MINIO_ROOT_USER: icefork
      MINIO_ROOT_PASSWORD: *s3-secret
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 30

volumes:
  postgres:
  s3:
