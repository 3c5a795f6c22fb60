find_package(GTest CONFIG REQUIRED)
# The system's interpreter, with scripts/test-packages.txt, is the oldest supported configuration.
find_program(NEARWELL_PYTHON python3 HINTS /usr/bin REQUIRED)
set(NEARWELL_LATEST_PYTHON "" CACHE FILEPATH "A second interpreter for the Python client's tests; scripts/test sets it")
set(NEARWELL_INTEGRATIONS_PYTHON "" CACHE FILEPATH "One with integrations/requirements.txt; scripts/test sets it")
set(NEARWELL_GUIDE_PYTHON "" CACHE FILEPATH "One with guide/requirements.txt; scripts/test sets it")
include(GoogleTest)

# Test bodies are slow to optimise, and spend their time in the libraries.
add_compile_options(-O1)

file(GLOB sources CONFIGURE_DEPENDS support/*.cc)
add_library(nearwell_test_support STATIC ${sources})
target_link_libraries(
  nearwell_test_support PUBLIC nearwell_cli nearwell_server nearwell_health_proto GTest::gmock
                               RocksDB::rocksdb-shared spdlog::spdlog)
precompile_headers(nearwell_test_support gmock/gmock.h grpcpp/grpcpp.h nearwell/v1/nearwell.grpc.pb.h)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc)
list(FILTER sources EXCLUDE REGEX "/tests/services/[^/]+$")
add_executable(nearwell-tests main.cc ${sources})
target_link_libraries(nearwell-tests PRIVATE nearwell_test_support nearwell_test_services)
set_source_files_properties(core/collection/migration_test.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS NEARWELL_SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
target_precompile_headers(nearwell-tests REUSE_FROM nearwell_test_support)
gtest_discover_tests(nearwell-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

add_subdirectory(stress/history)
file(GLOB sources CONFIGURE_DEPENDS stress/*.cc)
add_executable(nearwell-stress ${sources})
target_link_libraries(nearwell-stress PRIVATE nearwell_history nearwell_test_support)
target_precompile_headers(nearwell-stress REUSE_FROM nearwell_test_support)
add_test(NAME stress.kills COMMAND nearwell-stress kills 15)
add_test(NAME stress.faults COMMAND nearwell-stress faults 50)
add_test(NAME stress.history COMMAND nearwell-stress history 20 1)
set_tests_properties(stress.history PROPERTIES SKIP_RETURN_CODE 77)

# Without libFuzzer they are listed only so that clang-tidy sees them.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cc)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  if(NEARWELL_SANITIZE MATCHES fuzzer)
    add_executable(fuzz-${name} ${source})
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_link_libraries(fuzz-${name} PRIVATE $<IF:$<STREQUAL:${name},readers>,nearwell_cli,nearwell_test_support>)
endforeach()

# Runs the COMMAND in `directory`, with the programs and the Python client of this build.
function(add_program_test name directory)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${directory})
  set(environment NEARWELL_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                  PYTHONPATH=${PROJECT_SOURCE_DIR}/client/python:${CMAKE_CURRENT_SOURCE_DIR}/e2e ${arg_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

# Runs `test_id`, a unittest module or test in `directory`, with the interpreter `python`. Further
# arguments are environment variables.
function(add_python_test name python directory test_id)
  add_program_test(${name} ${directory} COMMAND ${python} -B -m unittest ${test_id} ENVIRONMENT ${ARGN})
endfunction()

file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  add_python_test(e2e.${name} ${NEARWELL_PYTHON} e2e ${name})
  if(NEARWELL_LATEST_PYTHON AND name MATCHES "^test_python")
    add_python_test(e2e.${name}.latest ${NEARWELL_LATEST_PYTHON} e2e ${name})
  endif()
endforeach()
if(NEARWELL_LATEST_PYTHON)
  add_python_test(e2e.test_guides.latest ${NEARWELL_LATEST_PYTHON} e2e test_guides.GuidesTest.test_embeddings)
endif()

if(NEARWELL_GUIDE_PYTHON)
  add_python_test(guide.test_documents ${NEARWELL_GUIDE_PYTHON} guide test_documents)
endif()
if(NEARWELL_INTEGRATIONS_PYTHON)
  # Importing a framework takes seconds, so its modules share a process.
  foreach(name arrow frameworks_page haystack langchain llama_index openapi)
    file(GLOB scripts CONFIGURE_DEPENDS integrations/test_${name}*.py)
    add_program_test(integrations.${name} integrations
                     COMMAND ${NEARWELL_INTEGRATIONS_PYTHON} -B -m pytest -q -p no:cacheprovider ${scripts})
  endforeach()
endif()
add_program_test(console ../client/console COMMAND ${NEARWELL_NPM} test)

file(GLOB fixtures CONFIGURE_DEPENDS compat/releases/*)
foreach(fixture ${fixtures})
  cmake_path(GET fixture FILENAME version)
  foreach(name test_stored_data test_released_client)
    add_python_test(compat.${version}.${name} ${NEARWELL_PYTHON} compat ${name} NEARWELL_RELEASE_FIXTURE=${fixture})
  endforeach()
endforeach()

add_subdirectory(services)
