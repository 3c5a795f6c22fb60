# What `cmake --install` installs, and the two Debian packages that CPack makes of it.
include(CMakePackageConfigHelpers)

install(TARGETS nearwell nearwell-server COMPONENT programs)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT programs)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT programs)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright
        COMPONENT programs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME client)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/nearwell)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/nearwell)
set_target_properties(nearwell_client PROPERTIES EXPORT_NAME client)
install(TARGETS nearwell_client nearwell_base nearwell_rpc nearwell_proto nearwell_health_proto EXPORT targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_SOURCE_DIR}/client/client.h ${PROJECT_SOURCE_DIR}/base/error_details.h
        DESTINATION ${headers})
install(FILES ${PROJECT_SOURCE_DIR}/proto/nearwell/v1/nearwell.proto
              ${PROJECT_BINARY_DIR}/proto/nearwell/v1/nearwell.pb.h
              ${PROJECT_BINARY_DIR}/proto/nearwell/v1/nearwell.grpc.pb.h DESTINATION ${headers}/v1)
install(EXPORT targets NAMESPACE nearwell:: FILE nearwell-targets.cmake DESTINATION ${config})
write_basic_package_version_file(nearwell-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES nearwell-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/nearwell-config-version.cmake
        DESTINATION ${config})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Nearwell project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME nearwell)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_DESCRIPTION "The server, and the nearwell command.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME libnearwell-dev)
set(CPACK_DEBIAN_CLIENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_CLIENT_DESCRIPTION "The C++ client library, and the API as a .proto file.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_DEPENDS
    "libabsl-dev, libfmt-dev, libgrpc++-dev, libprotobuf-dev, libsimdjson-dev, libssl-dev, pkg-config, protobuf-compiler-grpc")
include(CPack)
