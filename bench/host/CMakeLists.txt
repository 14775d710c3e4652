seam_add_bench(host SOURCES ../support/main.cpp pool.cpp spilling.cpp)
