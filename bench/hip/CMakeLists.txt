seam_add_bench(hip SOURCES ../support/main.cpp streaming.cpp NEEDS hip)
seam_add_bench(hip_scattered SOURCES ../support/main.cpp scattered.cpp NEEDS hip)
