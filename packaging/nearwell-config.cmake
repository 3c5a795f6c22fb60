# find_package(nearwell) gives the target nearwell::client.
include(CMakeFindDependencyMacro)

# gRPC's own search for its libraries compiles C.
enable_language(C)
find_dependency(Protobuf)
foreach(package absl fmt gRPC simdjson)
  find_dependency(${package} CONFIG)
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/nearwell-targets.cmake)
