# Compiler settings for seam's own tests, examples and benchmarks. None reaches a user's targets.
option(SEAM_WERROR "Treat warnings in seam's own programs as errors" OFF)
option(SEAM_UNITY "Merge the sources of each test program" OFF)
option(SEAM_NVCC "Build the .cu programs when nvcc is present" ON)
set(SEAM_SANITIZE "" CACHE STRING "The value of -fsanitize= for seam's own programs")
option(SEAM_OPTIMISE_LITTLE "In a Release build, optimise only the benchmarks fully" OFF)
option(SEAM_STRICT_OPENCL "Run each OpenCL test under the strict layer too" ON)

set(CMAKE_CXX_STANDARD 20 CACHE STRING "The C++ standard of seam's own programs")
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Under SEAM_OPTIMISE_LITTLE, sets the level of the calling folder and those below it, and keeps
# their assertions. nvcc optimises device code at every level.
macro(seam_optimise_at level)
  if(SEAM_OPTIMISE_LITTLE)
    set(CMAKE_CXX_FLAGS_RELEASE -O${level})
    set(CMAKE_CUDA_FLAGS_RELEASE -O${level})
  endif()
endmacro()

find_program(SEAM_CCACHE ccache)
if(SEAM_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${SEAM_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${SEAM_CCACHE})
endif()

if(SEAM_NVCC AND TARGET seam::cuda)
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_NVCC_EXECUTABLE AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "nvcc")
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The GPUs that the .cu programs are built for")
    # One runtime per process: the C++ sources already link the shared one.
    set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
    set(CMAKE_CUDA_STANDARD 20)
    enable_language(CUDA)
    # CMake learnt nvcc's C++20 flag in 3.25.2, and Debian 12 has 3.25.1.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    add_library(seam::nvcc ALIAS seam_cuda)
  endif()
endif()

add_library(seam_settings INTERFACE)
target_link_libraries(seam_settings INTERFACE seam::seam)
# The folders' support code is included as "support/<name>.hpp".
target_include_directories(seam_settings INTERFACE ${PROJECT_SOURCE_DIR}/test
                           ${PROJECT_SOURCE_DIR}/examples ${PROJECT_SOURCE_DIR}/bench)
set(warnings -Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<BOOL:${SEAM_WERROR}>:-Werror>)
target_compile_options(seam_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
# g++ otherwise spends a tenth of its time on collecting garbage. The size is in KiB.
target_compile_options(seam_settings INTERFACE
                       $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)
if(SEAM_SANITIZE)
  set(sanitize -fsanitize=${SEAM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(seam_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${sanitize}>")
  target_link_options(seam_settings INTERFACE -fsanitize=${SEAM_SANITIZE})
  if(SEAM_SANITIZE STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Linking as C++ adds the sanitizer's operator new, which tests could then not replace.
    target_link_options(seam_settings INTERFACE --driver-mode=gcc)
    target_link_libraries(seam_settings INTERFACE stdc++ m)
  endif()
endif()

if(TARGET seam::cuda AND SEAM_VULKAN_INCLUDE_DIR)
  add_library(seam::vulkan ALIAS seam_cuda)
endif()

if(TARGET seam::hip AND SEAM_HIP_PLATFORM STREQUAL "nvidia")
  target_compile_options(seam_hip INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include ${PROJECT_SOURCE_DIR}/test/support/hip_on_cuda.h>")
endif()

# Writes sdk/<name>, which holds the compiler flags of `target` for the checks in scripts/.
function(seam_write_sdk_flags name target)
  set(folders "$<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>")
  set(folders "$<FILTER:${folders},EXCLUDE,^/usr/include$>")
  set(macros "$<TARGET_PROPERTY:${target},INTERFACE_COMPILE_DEFINITIONS>")
  string(CONCAT flags "$<$<BOOL:${folders}>:-isystem $<JOIN:${folders}, -isystem >> "
                      "$<$<BOOL:${macros}>:-D$<JOIN:${macros}, -D>>\n")
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/sdk/${name} CONTENT "${flags}")
endfunction()

# sdk/<name> exists for each SDK found.
file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/sdk)
foreach(name IN ITEMS seam opencl hip cuda vulkan mpi dlpack safetensors nvcc)
  if(TARGET seam::sdk_${name})
    seam_write_sdk_flags(${name} seam::sdk_${name})
  elseif(TARGET seam::${name})
    file(WRITE ${PROJECT_BINARY_DIR}/sdk/${name} "\n")
  endif()
endforeach()
