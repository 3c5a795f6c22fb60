# A library of the messages and services in <name>.proto.
function(add_proto_library target name)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(generated ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
  add_custom_command(
    OUTPUT ${generated}
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} -I ${Protobuf_INCLUDE_DIRS} --cpp_out=. --grpc_out=.
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${name}.proto
    DEPENDS ${name}.proto)
  add_library(${target} STATIC ${generated})
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
  target_link_libraries(${target} PUBLIC gRPC::grpc++ protobuf::libprotobuf)
endfunction()

add_proto_library(nearwell_proto nearwell/v1/nearwell)
add_proto_library(nearwell_health_proto grpc/health/v1/health)

add_proto_library(nearwell_shared_proto nearwell/shared/v1/shared)
add_proto_library(nearwell_peer_proto nearwell/peer/v1/peer)
target_link_libraries(nearwell_peer_proto PUBLIC nearwell_proto nearwell_shared_proto)

# Only the server links these; see base/rpc/decode_status.cc.
add_proto_library(nearwell_rpc_status_proto google/rpc/status)
add_proto_library(nearwell_rpc_details_proto google/rpc/error_details)

if(NEARWELL_PROGRAMS)
  add_proto_library(nearwell_etcd_proto etcdserverpb/rpc)
endif()

# The Python client builds its messages from this, so it works with any version of Protobuf. A test
# checks its copy, which `cmake --build build --target python-api` renews.
set(protos nearwell/v1/nearwell.proto grpc/health/v1/health.proto google/rpc/status.proto
           google/rpc/error_details.proto)
set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/api.binpb)
add_custom_command(
  OUTPUT ${descriptors}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} -I ${Protobuf_INCLUDE_DIRS}
          --descriptor_set_out=${descriptors} ${protos}
  DEPENDS ${protos})
add_custom_target(nearwell_descriptors ALL DEPENDS ${descriptors})
add_custom_target(python-api ${CMAKE_COMMAND} -E copy ${descriptors} ${PROJECT_SOURCE_DIR}/client/python/nearwell/
                  DEPENDS nearwell_descriptors)
