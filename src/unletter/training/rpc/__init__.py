"""The policy service's messages and client. The `_pb2` files are generated from `proto/`."""
