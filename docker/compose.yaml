# PostgreSQL, protected by Ginja in MinIO. It is an example: a real store is on another machine.
services:
  postgres:
    image: ginja-postgres
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        BASE: ${BASE:-docker.io/library/debian:bookworm-slim}
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
      GINJA_PASSPHRASE: ${GINJA_PASSPHRASE:?choose a passphrase, and keep a copy}
      GINJA_STORE: s3://backups/postgres?endpoint=http://minio:9000
      GINJA_SAFETY: "1"
      # "true" lets an empty volume be recovered from the store.
      GINJA_TAKE_OVER: ${GINJA_TAKE_OVER:-false}
      AWS_ACCESS_KEY_ID: ginja
      AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?choose a password for MinIO}
      AWS_EC2_METADATA_DISABLED: "true"
    # For the mount.
    devices: [/dev/fuse]
    cap_add: [SYS_ADMIN]
    security_opt: ["apparmor=unconfined"]
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["data:/var/lib/postgresql/data"]
    depends_on: [minio]
    restart: on-failure:10
    # A last checkpoint, and a last image.
    stop_grace_period: 10m
    healthcheck:
      test: ginja status /srv/pg && pg_isready --username postgres

  minio:
    image: ${MINIO_IMAGE:-quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z}
    entrypoint: [sh, -c, "mkdir -p /data/backups && exec minio server --quiet /data"]
    environment:
      MINIO_ROOT_USER: ginja
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?choose a password for MinIO}
      MINIO_UPDATE: "off"
      MINIO_BROWSER: "off"
    volumes: ["bucket:/data"]

volumes:
  data:
  bucket:
