seam_add_bench(host SOURCES ../support/main.cpp spilling.cpp)
