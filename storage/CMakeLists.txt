file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/storage/(etcd|object|shared)/[^/]+$")
add_library(nearwell_storage STATIC ${sources})
target_link_libraries(nearwell_storage PUBLIC nearwell_base PRIVATE RocksDB::rocksdb-shared spdlog::spdlog)
target_include_directories(nearwell_storage SYSTEM PUBLIC ${PROTOZERO_DIR} PRIVATE ${XXHASH_DIR})
precompile_headers(nearwell_storage rocksdb/db.h)

file(GLOB sources CONFIGURE_DEPENDS object/*.cc)
add_library(nearwell_object_storage STATIC ${sources})
target_link_libraries(nearwell_object_storage PUBLIC nearwell_base
                      PRIVATE CURL::libcurl OpenSSL::Crypto pugixml::pugixml)

file(GLOB sources CONFIGURE_DEPENDS etcd/*.cc)
add_library(nearwell_etcd STATIC ${sources})
target_link_libraries(nearwell_etcd PUBLIC nearwell_base PRIVATE nearwell_etcd_proto)

file(GLOB sources CONFIGURE_DEPENDS shared/*.cc shared/*.h)
add_library(nearwell_shared_storage STATIC ${sources})
target_link_libraries(nearwell_shared_storage PUBLIC nearwell_storage nearwell_object_storage PRIVATE spdlog::spdlog)
