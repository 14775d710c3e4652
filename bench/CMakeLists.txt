find_package(benchmark CONFIG QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "seam: no benchmarks: Google Benchmark was not found; install libbenchmark-dev")
  return()
endif()

seam_add_subfolders(support)
