seam_add_bench(cuda SOURCES ../support/main.cpp bulk_copy.cpp gdr_latency.cu conjugate_gradient.cu
               image_tiles.cu pool.cu
               streaming.cu NEEDS vulkan)
