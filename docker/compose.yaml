name: nearwell

services:
  nearwell:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      NEARWELL_TOKEN: "${NEARWELL_TOKEN:?make one with export NEARWELL_TOKEN=$$(openssl rand -hex 32)}"
      NEARWELL_HTTP: 0.0.0.0:7480
      # Other containers reach the server by this name.
      NEARWELL_HTTP_HOSTS: nearwell
    # There is no TLS here, so only this machine may reach it.
    ports:
      - "127.0.0.1:7450:7450"
      - "127.0.0.1:7480:7480"
    volumes:
      - data:/data
    restart: unless-stopped

volumes:
  data:
