# Build it from the checkout's root, after ./dev package:
#   docker build -f docker/Dockerfile --target ginja -t ginja .     the command alone
#   docker build -f docker/Dockerfile -t ginja-postgres .           PostgreSQL on a Ginja mount

# Debian 12 or later, or Ubuntu 24.04. It also decides PostgreSQL's major version.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS ginja
ARG DEBIAN_FRONTEND=noninteractive
COPY dist/ginja_*.deb /tmp/
# Java's package links to man pages, and slim images lack their folder.
RUN mkdir -p /usr/share/man/man1 \
    && apt-get update \
    && apt-get install -y --no-install-recommends /tmp/ginja_*_"$(dpkg --print-architecture)".deb \
    && rm -rf /tmp/ginja_*.deb /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
ENTRYPOINT ["ginja"]

FROM ginja AS postgres
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update \
    && apt-get install -y --no-install-recommends postgresql-common tini \
    && echo 'create_main_cluster = false' >>/etc/postgresql-common/createcluster.conf \
    && apt-get install -y --no-install-recommends postgresql \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
    && install -d -m 700 -o postgres -g postgres /var/lib/postgresql/data /srv/pg
COPY docker/entrypoint.sh /usr/local/bin/
# The files are in the volume, and PostgreSQL sees them only through the mount at PGDATA.
ENV PGDATA=/srv/pg GINJA_DATA=/var/lib/postgresql/data LANG=C.UTF-8
VOLUME /var/lib/postgresql/data
EXPOSE 5432
ENTRYPOINT ["tini", "--", "entrypoint.sh"]
