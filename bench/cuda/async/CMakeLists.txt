seam_add_bench(cuda_async NEEDS cuda SOURCES
  ../../support/main.cpp
  ../streaming/kernels.cu
  device_tiles.cpp
  pools.cpp
  rmm_pools.cpp
  slow_kernel.cu
  heat.cu)
if(NOT TARGET bench_cuda_async)
  return()
endif()

# RMM is optional. Its interface changes between releases, and its package stops any CMake before
# version 4 with an error. To add its rows to a new build folder:
#
#   python3 -m pip install --target DIR 'librmm-cu13==26.10.*' 'cmake>=4'
#   export PATH=DIR/cmake/data/bin:$PATH
#   export CMAKE_PREFIX_PATH=DIR/librmm/lib64/cmake:DIR/rapids_logger/lib64/cmake
if(CMAKE_VERSION VERSION_GREATER_EQUAL 4)
  find_package(rmm 26.10 CONFIG QUIET)
endif()
if(NOT rmm_FOUND)
  message(STATUS "seam: no benchmarks against RMM: they need RMM 26.10 and CMake 4")
  return()
endif()

# The program links CUDA's shared runtime, and must not get the static one as well.
get_target_property(rmm_libraries rmm::rmm INTERFACE_LINK_LIBRARIES)
list(REMOVE_ITEM rmm_libraries CUDA::cudart_static)
set_property(TARGET rmm::rmm PROPERTY INTERFACE_LINK_LIBRARIES ${rmm_libraries})
target_link_libraries(bench_cuda_async PRIVATE rmm::rmm)
target_compile_definitions(bench_cuda_async PRIVATE SEAM_BENCH_RMM=1)
# RMM's library does not know where its logger is, so the program has to name that itself.
target_link_options(bench_cuda_async PRIVATE LINKER:--no-as-needed)
