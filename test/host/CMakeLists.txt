seam_add_test(host SOURCES host.cpp staging.cpp streaming_copy.cpp)
