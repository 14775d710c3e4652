seam_add_bench(scratch SOURCES requests.cpp)
