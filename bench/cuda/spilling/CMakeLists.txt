# The rows need 10 GiB on the GPU, 24 GiB of host memory, and 8 GiB in the temporary directory.
seam_add_bench(cuda_spilling NEEDS cuda SOURCES
  ../../support/main.cpp
  ../files/scratch_file.cpp
  by_hand.cpp
  kernels.cu
  rows.cpp)
