seam_add_example(custom_policy SOURCES main.cpp)
