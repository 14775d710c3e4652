seam_add_example(live_update SOURCES main.cu NEEDS vulkan ARGS 2000)
