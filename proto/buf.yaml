version: v2
modules:
  - path: .
lint:
  use:
    - STANDARD
  except:
    # Requests are typed by hand, so values are short: "metric": "EDIT". AUTO is a real default.
    - ENUM_VALUE_PREFIX
    - ENUM_ZERO_VALUE_SUFFIX
    - SERVICE_SUFFIX
    # Calls that return a Collection, or items, share one message for it.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
  # The names of the health protocol and of the error model are gRPC's, and etcdserverpb is etcd's.
  ignore:
    - etcdserverpb
    - google
    - grpc
  # A node forwards the requests of the API as they are.
  ignore_only:
    RPC_REQUEST_STANDARD_NAME:
      - nearwell/peer
