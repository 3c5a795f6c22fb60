# A compiler that is newer than the system's has a C++ runtime of its own. The programs take that
# with them, in the build directory as well as where they are installed.
foreach(name libstdc++.so.6 libgcc_s.so.1)
  find_file(library ${name} PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  file(REAL_PATH ${library} path)
  unset(library)
  if(NOT path MATCHES "^(/usr)?/lib")
    configure_file(${path} lib/nearwell/${name} COPYONLY)
    install(FILES ${PROJECT_BINARY_DIR}/lib/nearwell/${name} DESTINATION lib/nearwell COMPONENT programs)
    set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/nearwell)
    set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
    # A path for the build alone ends in an empty entry, which stands for the working directory.
    set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
  endif()
endforeach()
