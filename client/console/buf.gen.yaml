version: v2
clean: true
inputs:
  - proto_file: ../../proto/nearwell/v1/nearwell.proto
plugins:
  - local: protoc-gen-es
    out: generated
    opt: target=ts
