add_library(nearwell_s3_proxy STATIC http_connection.cc s3_proxy.cc)
target_link_libraries(nearwell_s3_proxy PUBLIC nearwell_base)

add_executable(nearwell-s3-proxy s3_proxy_main.cc)
target_link_libraries(nearwell-s3-proxy PRIVATE nearwell_s3_proxy)

# It calls the generated stub, since the client library would retry and hide outcomes.
add_library(
  nearwell_history STATIC
  checker.cc cluster.cc fault_scheduler.cc faults.cc items.cc linearizability.cc messages.cc network.cc
  node_client.cc operation.cc request_generator.cc runner.cc sequential_model.cc workload.cc)
target_link_libraries(
  nearwell_history
  PUBLIC nearwell_base nearwell_proto nearwell_s3_proxy nearwell_test_services
  PRIVATE absl::flat_hash_map absl::node_hash_set nearwell_rpc_details_proto nearwell_rpc_status_proto)

# That program includes the tests of this directory.
target_link_libraries(nearwell-tests PRIVATE nearwell_history)
