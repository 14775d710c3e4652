cmake_minimum_required(VERSION 3.18)
project(test_package LANGUAGES CXX)

# No component is named: the recipe's options choose them.
find_package(seam CONFIG REQUIRED)

if(WITH_OPENCL)
  add_executable(test_package opencl.cpp)
  target_link_libraries(test_package PRIVATE seam::opencl)
else()
  add_executable(test_package host.cpp)
  target_link_libraries(test_package PRIVATE seam::seam)
endif()
