# The rows need 2 GiB in the temporary directory.
seam_add_bench(cuda_transfers NEEDS cuda SOURCES
  ../../support/main.cpp
  ../files/scratch_file.cpp
  ../streaming/kernels.cu
  fresh_process.cpp
  host_copies.cpp
  layers.cpp
  saved_files.cpp
  small_copies.cpp)
