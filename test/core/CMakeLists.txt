seam_add_test(core SOURCES address_index.cpp custom_policy.cpp fence_pacer.cpp guard.cpp)
