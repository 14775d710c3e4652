# The rows need 4 GiB in the temporary directory. For those that read from disk, TMPDIR has to name
# a folder on one.
seam_add_bench(cuda_files NEEDS cuda SOURCES
  ../../support/main.cpp
  ../streaming/kernels.cu
  scratch_file.cpp
  file_crew.cpp
  cached_reads.cpp
  disk_reads.cpp
  writes.cpp)
