find_package(Eigen3 CONFIG QUIET)
seam_add_example(eigen SOURCES main.cpp NEEDS opencl Eigen3::Eigen)
