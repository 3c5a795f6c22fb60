# The services of compose.distributed.yaml, from the packages that the tests use.
ARG BASE=debian:13-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba
RUN micromamba create -y -p /tmp/minio -c conda-forge minio-server

FROM ${BASE} AS base
RUN apt-get update && apt-get install -y --no-install-recommends curl \
 && useradd --uid 10001 --no-create-home service && install -d -m 700 -o service /data

FROM base AS etcd
RUN apt-get update && apt-get install -y --no-install-recommends etcd-server
USER 10001
VOLUME /data
CMD ["etcd"]

FROM base AS minio
COPY --from=micromamba /tmp/minio/bin/minio /usr/local/bin/
ENV HOME=/data
USER 10001
VOLUME /data
