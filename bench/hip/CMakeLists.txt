seam_add_bench(hip SOURCES ../support/main.cpp streaming.cpp NEEDS hip)
