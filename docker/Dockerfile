# Build from the root of the repository: docker build -f docker/Dockerfile .
ARG BASE=debian:13-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
WORKDIR /src
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY scripts/build-packages.txt scripts/toolchain scripts/
RUN apt-get update && xargs apt-get install -y --no-install-recommends < scripts/build-packages.txt \
 && scripts/toolchain /opt/toolchain
ENV PATH=/opt/toolchain/bin:$PATH
COPY . .
RUN cmake -B build -G Ninja -DBUILD_TESTING=OFF \
 && cmake --build build --parallel "$(nproc)" --target nearwell nearwell-server \
 && strip build/bin/* build/lib/nearwell/* \
 && docker/runtime-packages build/bin/* > runtime-packages.txt

FROM ${BASE}
COPY --from=build /src/runtime-packages.txt /tmp/
# The CA certificates verify an object store's TLS certificate.
RUN apt-get update && xargs apt-get install -y --no-install-recommends ca-certificates < /tmp/runtime-packages.txt \
 && rm -rf /var/lib/apt/lists/* /tmp/runtime-packages.txt \
 && useradd --uid 10001 --no-create-home nearwell && install -d -m 700 -o nearwell /data
COPY --from=build /src/build/bin/ /usr/local/bin/
COPY --from=build /src/build/lib/ /usr/local/lib/
USER 10001
VOLUME /data
EXPOSE 7450 7480
# The server refuses to start on this address until it is given a token.
ENV NEARWELL_DATA=/data NEARWELL_LISTEN=0.0.0.0:7450
HEALTHCHECK --start-period=5m CMD ["nearwell", "health"]
ENTRYPOINT ["nearwell-server"]
