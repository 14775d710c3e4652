seam_add_bench(cuda_gdr NEEDS vulkan SOURCES ../support/main.cpp gdr_latency.cu)

# A program of its own starts quickly, which counts when it runs once for each number of cores.
seam_add_bench(cuda_streaming NEEDS vulkan SOURCES
  ../support/main.cpp
  streaming/by_hand.cpp
  streaming/kernels.cu
  streaming/stores.cpp
  streaming/pipelines.cpp
  streaming/copies.cpp
  streaming/registered.cpp
  streaming/gdr.cpp)

add_subdirectory(async)
add_subdirectory(channel)
add_subdirectory(files)
add_subdirectory(scattered)
add_subdirectory(spilling)
