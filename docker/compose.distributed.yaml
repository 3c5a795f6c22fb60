# Three nodes, etcd and MinIO on one machine. A real cluster needs three etcd members, and an object
# store that survives the loss of a disk.
#
#   export NEARWELL_TOKEN=$(openssl rand -hex 32) S3_SECRET_KEY=$(openssl rand -hex 32)
#   docker compose -f docker/compose.distributed.yaml up --build
#   nearwell --server 127.0.0.1:7450,127.0.0.1:7451,127.0.0.1:7452 nodes
#
# The console is at http://127.0.0.1:7480.
name: nearwell-distributed

x-s3-secret: &s3-secret "${S3_SECRET_KEY:?make one with export S3_SECRET_KEY=$$(openssl rand -hex 32)}"

x-node-environment: &node-environment
  NEARWELL_TOKEN: "${NEARWELL_TOKEN:?make one with export NEARWELL_TOKEN=$$(openssl rand -hex 32)}"
  NEARWELL_HTTP: 0.0.0.0:7480
  NEARWELL_HTTP_HOSTS: node1,node2,node3
  NEARWELL_ETCD: etcd:2379
  NEARWELL_OBJECT_STORE: s3://nearwell/cluster
  NEARWELL_S3_ENDPOINT: http://minio:9000
  AWS_ACCESS_KEY_ID: nearwell
  AWS_SECRET_ACCESS_KEY: *s3-secret
  AWS_REGION: us-east-1

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  depends_on:
    etcd:
      condition: service_healthy
    minio:
      condition: service_healthy
  networks: [default, backend]
  # After SIGTERM a node serves until its shards are warm elsewhere.
  stop_grace_period: 2m
  restart: unless-stopped

# There is no TLS here, so only this machine may reach the nodes.
services:
  node1:
    <<: *node
    environment:
      <<: *node-environment
      NEARWELL_ADVERTISE: node1:7450
    ports: ["127.0.0.1:7450:7450", "127.0.0.1:7480:7480"]
    volumes: ["node1:/data"]

  node2:
    <<: *node
    environment:
      <<: *node-environment
      NEARWELL_ADVERTISE: node2:7450
    ports: ["127.0.0.1:7451:7450", "127.0.0.1:7481:7480"]
    volumes: ["node2:/data"]

  node3:
    <<: *node
    environment:
      <<: *node-environment
      NEARWELL_ADVERTISE: node3:7450
    ports: ["127.0.0.1:7452:7450", "127.0.0.1:7482:7480"]
    volumes: ["node3:/data"]

  etcd:
    build:
      context: .
      dockerfile: services.Dockerfile
      target: etcd
    environment:
      ETCD_DATA_DIR: /data/etcd
      ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd:2379
      ETCD_AUTO_COMPACTION_RETENTION: 10m
    healthcheck:
      test: [CMD, curl, -sf, "http://127.0.0.1:2379/health"]
      interval: 2s
      start_period: 1m
    networks: [backend]
    volumes: ["etcd:/data"]
    restart: unless-stopped

  # MinIO syncs each write before it acknowledges it.
  minio:
    build:
      context: .
      dockerfile: services.Dockerfile
      target: minio
    # It serves each directory that it finds at start as a bucket.
    command: [sh, -c, "mkdir -p /data/minio/nearwell && exec minio server /data/minio --certs-dir /data/certs"]
    environment:
      MINIO_ROOT_USER: nearwell
      MINIO_ROOT_PASSWORD: *s3-secret
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    healthcheck:
      test: [CMD, curl, -sf, "http://127.0.0.1:9000/minio/health/cluster"]
      interval: 2s
      start_period: 1m
    networks: [backend]
    volumes: ["minio:/data"]
    restart: unless-stopped

networks:
  # etcd has no authentication here, so it publishes no port and has no route to other machines.
  backend:
    internal: true

volumes:
  node1:
  node2:
  node3:
  etcd:
  minio:
