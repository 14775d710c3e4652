seam_add_bench(cuda_channel NEEDS vulkan SOURCES ../../support/main.cpp rows.cu)
