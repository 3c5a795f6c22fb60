cmake_minimum_required(VERSION 4.4)
project(
  nearwell
  VERSION 0.1.0
  DESCRIPTION "Exact similarity search for vectors, strings, documents and fingerprints"
  LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Nearwell needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. See docs/install.md.")
endif()

option(NEARWELL_PROGRAMS "Build the server and the command, not just the C++ client"
       ${PROJECT_IS_TOP_LEVEL})
option(NEARWELL_WERROR "Treat compiler warnings as errors" OFF)
option(NEARWELL_JEMALLOC "Link the server with jemalloc; sanitizers need this off" ON)

set(NEARWELL_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the time to compile a file goes to templates that its neighbours use too.
option(CMAKE_UNITY_BUILD "Compile several sources as one" ${PROJECT_IS_TOP_LEVEL})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)

# The sloppiness settings and -fpch-preprocess let ccache cache sources that use a precompiled header.
# The base directory lets separate checkouts share the entries of the other sources.
find_program(NEARWELL_CCACHE ccache)
if(NEARWELL_CCACHE AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CXX_COMPILER_LAUNCHER
   AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_SLOPPINESS=pch_defines,time_macros
      CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} "CCACHE_COMPILERCHECK=string:${CMAKE_CXX_COMPILER_VERSION}"
      ${NEARWELL_CCACHE})
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fpch-preprocess>)
endif()

find_package(Protobuf REQUIRED)
foreach(package absl fmt gRPC simdjson)
  find_package(${package} CONFIG REQUIRED)
endforeach()
if(NEARWELL_PROGRAMS)
  find_package(CURL 7.88 REQUIRED)
  find_package(ICU REQUIRED COMPONENTS uc)
  find_package(OpenSSL REQUIRED)
  find_package(ZLIB REQUIRED)
  # The CMake package of libzip requires its command-line tools, which Debian ships separately.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
  foreach(package Boost CLI11 Eigen3 FastFloat hwy prometheus-cpp pugixml RocksDB spdlog TBB)
    find_package(${package} CONFIG REQUIRED)
  endforeach()
  find_path(PROTOZERO_DIR protozero/pbf_reader.hpp REQUIRED)
  find_library(STEMMER_LIBRARY stemmer REQUIRED)
  find_path(XXHASH_DIR xxhash.h REQUIRED)
  include(packaging/runtime.cmake)
endif()

if(NEARWELL_SANITIZE)
  # Instrumented code is slow to optimize further.
  add_compile_options(-fsanitize=${NEARWELL_SANITIZE} -fno-sanitize-recover=all -O1 -g1
                      -fno-omit-frame-pointer)
  if(NEARWELL_SANITIZE MATCHES thread)
    # Protobuf's headers would lay out a map otherwise than its packaged library does.
    add_compile_options(-U__SANITIZE_THREAD__)
  endif()
  # The system's own sanitizer libraries may be those of an older GCC.
  add_link_options(-fsanitize=${NEARWELL_SANITIZE}
                   "$<$<CXX_COMPILER_ID:GNU>:-static-libasan;-static-libtsan;-static-libubsan>")
endif()

# Debian's Abseil includes <ciso646>, which has a #warning that no system header can hide.
add_compile_options(-Wno-cpp)

add_subdirectory(proto)

# Not for the generated code above.
add_compile_options(-Wall -Wextra -Wshadow $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>
                    $<$<BOOL:${NEARWELL_WERROR}>:-Werror>)

# Parsing these, and any others that are named, would be most of the time of compiling a file.
function(precompile_headers target)
  set(headers algorithm chrono cmath filesystem functional map memory mutex random ranges set thread
              absl/container/flat_hash_map.h absl/status/statusor.h fmt/format.h ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

add_subdirectory(base)
add_subdirectory(client)
if(NOT NEARWELL_PROGRAMS)
  return()
endif()
add_subdirectory(storage)
add_subdirectory(core)
add_subdirectory(server)
add_subdirectory(bench EXCLUDE_FROM_ALL)
add_subdirectory(packaging)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
