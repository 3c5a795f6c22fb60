add_executable(nearwell-bench http_client.cc timer.cc)
target_link_libraries(nearwell-bench PRIVATE nearwell_cli nearwell_server nearwell_allocator absl::synchronization CLI11::CLI11 CURL::libcurl)

add_executable(nearwell-load load.cc)
target_link_libraries(nearwell-load PRIVATE nearwell_base nearwell_client absl::synchronization CLI11::CLI11)
