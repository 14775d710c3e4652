seam_add_bench(opencl SOURCES ../support/main.cpp guards.cpp pool.cpp streaming.cpp NEEDS opencl)
