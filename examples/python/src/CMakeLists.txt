# pip builds this, through scikit-build-core.
cmake_minimum_required(VERSION 3.25)
project(seam_tensors LANGUAGES CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(SEAM_APIS cuda CACHE STRING "cuda, or nothing for a module without it")
add_subdirectory(../../.. seam)
seam_find_sdk(dlpack missing)
if(missing)
  message(FATAL_ERROR "${missing}")
endif()
find_path(SEAM_JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# NOMINSIZE, because seam's copy loops are compiled here too.
nanobind_add_module(seam_module NOMINSIZE NB_SUPPRESS_WARNINGS
                    capsule.cpp device.cpp module.cpp safetensors_header.cpp)
set_target_properties(seam_module PROPERTIES OUTPUT_NAME seam INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(seam_module SYSTEM PRIVATE ${SEAM_JSON_INCLUDE_DIR})
target_compile_options(seam_module PRIVATE -Wall -Wextra -Wconversion -Wshadow)
target_link_libraries(seam_module PRIVATE seam::seam seam::sdk_dlpack)
if(TARGET seam::cuda)
  target_link_libraries(seam_module PRIVATE seam::cuda)
  target_compile_definitions(seam_module PRIVATE SEAM_WITH_CUDA=1)
endif()
install(TARGETS seam_module LIBRARY DESTINATION .)
