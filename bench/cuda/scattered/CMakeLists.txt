# The rows need 2 GiB in the temporary directory, which should be on a disk: the page cache of
# tmpfs has small pages, which are slow to register.
seam_add_bench(cuda_scattered NEEDS cuda SOURCES
  ../../support/main.cpp
  ../files/scratch_file.cpp
  ../streaming/kernels.cu
  ../streaming/stores.cpp
  kernels.cu
  cpu_loops.cpp
  chunk_crew.cpp
  by_hand.cpp
  blocks.cpp
  conversions.cpp
  file_reads.cpp
  pinned_allocation.cpp)
if(NOT TARGET bench_cuda_scattered)
  return()
endif()

# seam's conversion is measured as most programs are built, and not at the release build's -O3.
set_source_files_properties(conversions.cpp PROPERTIES COMPILE_OPTIONS -O2)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cublas)
  target_sources(bench_cuda_scattered PRIVATE beside_product.cpp)
  target_link_libraries(bench_cuda_scattered PRIVATE CUDA::cublas)
else()
  message(STATUS "seam: no benchmark of a matrix product beside a swap: it needs cuBLAS")
endif()
