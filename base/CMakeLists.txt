add_library(nearwell_base STATIC background.cc dates.cc error_details.cc network.cc secrets.cc status.cc
            system_limits.cc)
target_include_directories(nearwell_base PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(nearwell_base PUBLIC absl::cord absl::status absl::statusor absl::strings fmt::fmt)

# What the server and the client share of gRPC. The engine does not link it.
add_library(nearwell_rpc STATIC rpc/decode_status.cc)
target_link_libraries(nearwell_rpc PUBLIC nearwell_base gRPC::grpc++ PRIVATE protobuf::libprotobuf)

if(NEARWELL_PROGRAMS)
  add_library(nearwell_json STATIC rpc/json_attributes.cc rpc/json_writer.cc rpc/value_writer.cc)
  target_link_libraries(nearwell_json PUBLIC nearwell_base protobuf::libprotobuf simdjson::simdjson)
  target_include_directories(nearwell_json SYSTEM PUBLIC ${PROTOZERO_DIR})
endif()
