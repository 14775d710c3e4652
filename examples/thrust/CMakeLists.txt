seam_add_example(thrust SOURCES main.cu NEEDS vulkan)
