add_library(nearwell_test_services STATIC child_process.cc service_processes.cc)
target_link_libraries(nearwell_test_services PUBLIC nearwell_base PRIVATE CURL::libcurl)

file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
add_executable(nearwell-service-tests ../main.cc mock_http_server.cc ${sources})
target_link_libraries(nearwell-service-tests PRIVATE nearwell_etcd nearwell_object_storage nearwell_test_services
                                                     absl::synchronization GTest::gmock)

# Tests run in groups, so that they can share a server.
function(add_service_test name filter)
  add_test(NAME services.${name} COMMAND nearwell-service-tests --gtest_filter=${filter})
  # The expression matches only if no test passed or failed.
  set_tests_properties(services.${name} PROPERTIES SKIP_REGULAR_EXPRESSION " 0 tests\\.\n(. +SKIPPED [^\n]*\n)+$")
endfunction()

add_service_test(s3 S3Minio*)
add_service_test(etcd Etcd*-EtcdSettings*)
add_service_test(without_servers *Settings*:S3Mock*)
