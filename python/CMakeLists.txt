# pip builds this, through scikit-build-core. ../pyproject.toml names the packages that it needs.
cmake_minimum_required(VERSION 3.25)
project(seam_tensors LANGUAGES CXX)

option(SEAM_SHARED_CUDART "Link CUDA's runtime as a shared library, which a stand-in can replace" OFF)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(SEAM_APIS "" CACHE STRING "None, because this file finds the SDKs itself")
add_subdirectory(.. seam)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)

# These lie in site-packages, which scikit-build-core puts on CMAKE_PREFIX_PATH. The paths are not
# cached, because pip gives every build a new site-packages.
find_path(dlpack_headers dlpack/dlpack.h PATH_SUFFIXES tvm_ffi/include NO_CACHE REQUIRED)
find_path(json_headers nlohmann/json.hpp PATH_SUFFIXES nlohmann_json/include NO_CACHE REQUIRED)
if(NOT CUDAToolkit_ROOT)
  find_path(CUDAToolkit_ROOT include/cuda_runtime_api.h PATH_SUFFIXES nvidia/cu13 NO_CACHE REQUIRED)
endif()
# Headers and runtime must be of one toolkit, or the module builds and then cannot be imported.
find_path(cuda_headers cuda_runtime_api.h PATHS ${CUDAToolkit_ROOT} NO_DEFAULT_PATH NO_CACHE REQUIRED
          PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
set(runtime_names libcudart_static.a)
if(SEAM_SHARED_CUDART)
  set(runtime_names libcudart.so libcudart.so.13)
endif()
find_library(cuda_runtime NAMES ${runtime_names} PATHS ${CUDAToolkit_ROOT} PATH_SUFFIXES lib lib64
             NO_DEFAULT_PATH NO_CACHE REQUIRED)

# NOMINSIZE, because seam's copy loops are compiled here too.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_core SYSTEM PRIVATE ${cuda_headers} ${dlpack_headers} ${json_headers})
target_compile_options(_core PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
target_link_libraries(_core PRIVATE seam::seam ${cuda_runtime} rt ${CMAKE_DL_LIBS})
# The static runtime stays private, so that it cannot be mixed up with a framework's.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
# Most of the time goes to seam's templates, which one merged source instantiates only once.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                      INSTALL_RPATH_USE_LINK_PATH ${SEAM_SHARED_CUDART})
install(TARGETS _core LIBRARY DESTINATION seam)
