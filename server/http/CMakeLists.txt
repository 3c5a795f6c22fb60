# Builds the console and the documented descriptors of the API, and embeds them in a library.
find_program(NEARWELL_NPM npm REQUIRED)

set(console ${PROJECT_SOURCE_DIR}/client/console)
set(api ${PROJECT_SOURCE_DIR}/proto/nearwell/v1/nearwell.proto)
add_custom_command(
  OUTPUT console_packages.stamp
  COMMAND ${NEARWELL_NPM} --prefix ${console} ci --ignore-scripts --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch console_packages.stamp
  DEPENDS ${console}/package-lock.json
  COMMENT "Installing the console's packages")

file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console}/public/* ${console}/src/*)
set(console_files index.html console.js console.css favicon.svg)
list(TRANSFORM console_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/console/)
add_custom_command(
  OUTPUT ${console_files}
  COMMAND ${NEARWELL_NPM} --prefix ${console} run --silent build -- --outDir ${CMAKE_CURRENT_BINARY_DIR}/console
          --emptyOutDir --logLevel warn
  DEPENDS console_packages.stamp ${console_sources} ${console}/index.html ${console}/vite.config.ts ${api}
  COMMENT "Building the console")

set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/documented_api.binpb)
add_custom_command(
  OUTPUT ${descriptors}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto -I ${Protobuf_INCLUDE_DIRS} --include_imports --include_source_info
          --descriptor_set_out=${descriptors} google/rpc/status.proto nearwell/v1/nearwell.proto
  DEPENDS ${api} ${PROJECT_SOURCE_DIR}/proto/google/rpc/status.proto)
add_custom_target(nearwell_embedded_inputs DEPENDS ${console_files} ${descriptors})

add_library(nearwell_embedded_files STATIC embedded_files.cc)
add_dependencies(nearwell_embedded_files nearwell_embedded_inputs)
target_include_directories(nearwell_embedded_files PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(nearwell_embedded_files PRIVATE --embed-dir=${CMAKE_CURRENT_BINARY_DIR}
                                                       $<$<CXX_COMPILER_ID:Clang>:-Wno-c23-extensions>)
# ccache does not know #embed, and would return an object with outdated files.
set_target_properties(nearwell_embedded_files PROPERTIES CXX_COMPILER_LAUNCHER "" UNITY_BUILD OFF)
