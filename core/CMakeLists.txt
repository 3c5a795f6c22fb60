file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)

add_library(nearwell_core STATIC ${sources})
target_link_libraries(
  nearwell_core
  PUBLIC nearwell_storage
  PRIVATE absl::flat_hash_map Eigen3::Eigen hwy::hwy ICU::uc ${STEMMER_LIBRARY} spdlog::spdlog TBB::tbb)

target_include_directories(nearwell_core SYSTEM PRIVATE ${XXHASH_DIR})

# Without contraction, a distance rounds alike whether or not the processor has FMA.
target_compile_options(nearwell_core PRIVATE -ffp-contract=off -fno-math-errno -fopenmp-simd)
if(NOT NEARWELL_SANITIZE)
  target_compile_options(nearwell_core PRIVATE -O3)
endif()
precompile_headers(nearwell_core)
# A kernel file includes itself once for each instruction set, and indexes and metrics share their
# private names. The search loop is inlined best alone.
set_target_properties(nearwell_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(directory cluster collection filter query shard)
  file(GLOB_RECURSE group CONFIGURE_DEPENDS ${directory}/*.cc)
  set_source_files_properties(${group} PROPERTIES UNITY_GROUP ${directory})
endforeach()

# Half of oneTBB is templates, whose synchronisation is in the half that is not instrumented.
set_source_files_properties(runtime/workers.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread
                            SKIP_PRECOMPILE_HEADERS ON)
