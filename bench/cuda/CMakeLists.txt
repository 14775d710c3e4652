seam_add_bench(cuda SOURCES ../support/main.cpp bulk_copy.cpp gdr_latency.cu conjugate_gradient.cu
               image_tiles.cu pool.cu NEEDS vulkan)

# A program of its own starts quickly, which counts when it runs once for each number of cores.
seam_add_bench(cuda_streaming NEEDS vulkan SOURCES
  ../support/main.cpp
  streaming/by_hand.cpp
  streaming/kernels.cu
  streaming/stores.cpp
  streaming/pipelines.cpp
  streaming/copies.cpp
  streaming/fresh_output.cpp
  streaming/shared_cores.cpp
  streaming/registered.cpp
  streaming/managed.cpp
  streaming/gdr.cpp)

add_subdirectory(async)
add_subdirectory(channel)
add_subdirectory(files)
add_subdirectory(scattered)
add_subdirectory(spilling)
add_subdirectory(transfers)
