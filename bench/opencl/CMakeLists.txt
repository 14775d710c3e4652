seam_add_bench(opencl SOURCES ../support/main.cpp guards.cpp streaming.cpp NEEDS opencl)
seam_add_bench(opencl_scattered SOURCES ../support/main.cpp scattered.cpp NEEDS opencl)
seam_add_bench(opencl_spilling SOURCES ../support/main.cpp spilling.cpp NEEDS opencl)
