seam_add_example(zero_copy SOURCES main.cpp NEEDS opencl)
