find_package(Boost 1.61 CONFIG QUIET)
seam_add_example(boost_compute SOURCES main.cpp NEEDS opencl Boost::headers)
