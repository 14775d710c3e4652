# Stand-in runtimes. A test names standin_cuda, standin_vulkan or standin_hip among its NEEDS, in
# place of cuda, vulkan or hip. They are shared libraries so that one ledger serves all of them.
function(seam_add_standin target)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE seam_settings)
  # A library that is only opened by name, or only interposed, must be loaded all the same.
  target_link_options(${target} INTERFACE LINKER:--no-as-needed)
endfunction()

# The vendor's headers without the vendor's library.
function(seam_use_headers target sdk)
  target_include_directories(${target} SYSTEM PUBLIC
                             $<TARGET_PROPERTY:${sdk},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} PUBLIC
                             $<TARGET_PROPERTY:${sdk},INTERFACE_COMPILE_DEFINITIONS>)
  target_link_libraries(${target} PUBLIC standin ${CMAKE_DL_LIBS})
endfunction()

seam_add_standin(standin block_kernel.cpp ledger.cpp simulator_calls.cpp simulator_ipc.cpp
                 simulator_memory.cpp simulator_streams.cpp)

# block_kernel.cpp includes the text of the kernel, which the library holds as a string.
set(kernel_header ${PROJECT_SOURCE_DIR}/include/seam/runtime/detail/block_kernel_source.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_header})
file(READ ${kernel_header} kernel_text)
string(REGEX REPLACE ".*R\"\\((.*)\\)\";.*" "\\1" kernel_text "${kernel_text}")
string(REGEX REPLACE "#pragma unroll[^\n]*" "" kernel_text "${kernel_text}")
file(CONFIGURE OUTPUT kernel/block_kernel_source.inc CONTENT "@kernel_text@" @ONLY)
target_include_directories(standin SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernel)
set_source_files_properties(block_kernel.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-strict-aliasing")

if(TARGET seam::cuda)
  find_package(CUDAToolkit QUIET)
endif()
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  seam_add_standin(standin_cuda cuda_runtime.cpp)
  seam_use_headers(standin_cuda seam::sdk_cuda)
  target_compile_definitions(standin_cuda INTERFACE SEAM_WITH_STANDIN_CUDA=1)
endif()

if(TARGET standin_cuda AND TARGET seam::vulkan)
  seam_add_standin(standin_vulkan vulkan_loader.cpp)
  target_link_libraries(standin_vulkan PUBLIC standin_cuda)
  target_compile_definitions(standin_vulkan INTERFACE SEAM_WITH_STANDIN_VULKAN=1)
  # In a folder of its own, where no other program finds it by accident.
  set_target_properties(standin_vulkan PROPERTIES OUTPUT_NAME vulkan SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/vulkan)
endif()

if(TARGET seam::hip AND SEAM_HIP_PLATFORM STREQUAL "amd")
  seam_add_standin(standin_hip hip_runtime.cpp)
  seam_use_headers(standin_hip seam::sdk_hip)
  target_compile_definitions(standin_hip INTERFACE SEAM_WITH_STANDIN_HIP=1)
endif()

# A test that counts or fails calls names this in place of opencl. All others run under it a second
# time, preloaded: see seam_add_run.
if(TARGET seam::opencl)
  seam_add_standin(standin_opencl opencl_buffers.cpp opencl_commands.cpp opencl_objects.cpp
                   opencl_rules.cpp opencl_svm.cpp)
  target_link_libraries(standin_opencl PUBLIC standin seam::opencl ${CMAKE_DL_LIBS})
  target_compile_definitions(standin_opencl INTERFACE SEAM_WITH_STANDIN_OPENCL=1)
endif()

seam_add_test(standin_opencl SOURCES opencl_selftest.cpp NEEDS standin_opencl LABELS standin NO_PCH)
seam_add_test(standin SOURCES gpu_selftest.cpp NEEDS standin_vulkan standin_hip LABELS standin)

if(TARGET standin_opencl AND NOT SEAM_SANITIZE)
  seam_add_test(careless SOURCES careless.cpp NEEDS opencl LABELS standin NO_PCH NO_RUN)
  add_dependencies(test_careless standin_opencl)
  add_test(NAME standin_fails_the_run COMMAND sh -c
           "LD_PRELOAD=\"$0\" \"$1\"; status=$?; [ $status = 4 ] && exit 4; [ $status = 70 ]"
           $<TARGET_FILE:standin_opencl> $<TARGET_FILE:test_careless>)
  set_tests_properties(standin_fails_the_run PROPERTIES LABELS standin SKIP_RETURN_CODE 4)
endif()
