add_library(nearwell_client STATIC batch_call.cc channel.cc client.cc connection.cc endpoint_pool.cc validate_utf8.cc)
add_library(nearwell::client ALIAS nearwell_client)
target_compile_features(nearwell_client PUBLIC cxx_std_23)
target_link_libraries(nearwell_client PUBLIC nearwell_proto absl::statusor absl::function_ref
                      PRIVATE nearwell_base nearwell_rpc nearwell_health_proto simdjson::simdjson)

# So that users include <nearwell/client.h> whether or not it has been installed.
configure_file(client.h include/nearwell/client.h COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/base/error_details.h include/nearwell/error_details.h COPYONLY)
target_include_directories(nearwell_client INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include>)

if(NOT NEARWELL_PROGRAMS)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cli/*.cc readers/*.cc)
list(FILTER sources EXCLUDE REGEX "/(main|subcommands)\\.cc$")
add_library(nearwell_cli STATIC ${sources})
target_link_libraries(
  nearwell_cli
  PUBLIC absl::flat_hash_map nearwell_base nearwell_client nearwell_json
  PRIVATE Eigen3::Eigen FastFloat::fast_float ICU::uc PkgConfig::libzip simdjson::simdjson
          ZLIB::ZLIB)
target_include_directories(nearwell_cli SYSTEM PUBLIC ${PROTOZERO_DIR} ${XXHASH_DIR})
precompile_headers(nearwell_cli grpcpp/grpcpp.h nearwell/v1/nearwell.grpc.pb.h)

add_executable(nearwell cli/main.cc cli/subcommands.cc)
target_compile_definitions(nearwell PRIVATE NEARWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearwell PRIVATE nearwell_cli absl::synchronization CLI11::CLI11)
