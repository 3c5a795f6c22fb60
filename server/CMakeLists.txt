add_subdirectory(http)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(allocator|embedded_files|flags|main)\\.cc$")
add_library(nearwell_server STATIC ${sources})
target_link_libraries(
  nearwell_server
  PUBLIC nearwell_core nearwell_etcd nearwell_shared_storage nearwell_peer_proto nearwell_proto
         nearwell_rpc nearwell_rpc_details_proto nearwell_rpc_status_proto
  PRIVATE nearwell_embedded_files nearwell_health_proto nearwell_json Boost::headers absl::hash gRPC::grpc++_reflection OpenSSL::SSL
          prometheus-cpp::pull spdlog::spdlog)
target_include_directories(nearwell_server SYSTEM PRIVATE ${PROTOZERO_DIR} ${XXHASH_DIR})
target_compile_definitions(nearwell_server PRIVATE NEARWELL_VERSION="${PROJECT_VERSION}")
precompile_headers(nearwell_server grpcpp/grpcpp.h nearwell/v1/nearwell.grpc.pb.h)
# GCC would take their private types for those of a header.
set_source_files_properties(http/exchange.cc metrics.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# glibc's allocator keeps much of what a build has freed.
add_library(nearwell_allocator OBJECT allocator.cc)
if(NEARWELL_JEMALLOC)
  find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)
  target_link_libraries(nearwell_allocator PUBLIC ${JEMALLOC_LIBRARY})
endif()

add_executable(nearwell-server main.cc flags.cc)
target_compile_definitions(nearwell-server PRIVATE NEARWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearwell-server PRIVATE nearwell_server nearwell_allocator absl::synchronization CLI11::CLI11 spdlog::spdlog)
