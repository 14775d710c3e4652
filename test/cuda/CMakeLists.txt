seam_add_test(vulkan SOURCES vulkan_memory.cpp NEEDS vulkan)
# The same cases that run on the stand-in, compiled by nvcc and with real kernels.
set(on_hardware conformance.cpp queues.cpp replication.cpp streams.cpp)
if(TARGET seam::vulkan)
  list(APPEND on_hardware cuda_gdr.cpp gdr_conformance.cpp)
endif()
seam_add_test(cuda AS_CUDA ${on_hardware} NEEDS cuda OPTIONAL vulkan)
seam_add_test(cuda_standin
              SOURCES conformance.cpp cuda_gdr.cpp gdr_conformance.cpp queues.cpp
                      failed_unmap.cpp replication.cpp streams.cpp without_hardware.cpp
              NEEDS standin_vulkan LABELS standin)

# A program of its own, because the per-thread default stream is a setting of the whole process.
seam_add_test(cuda_per_thread AS_CUDA per_thread.cpp NEEDS cuda)
seam_add_test(cuda_per_thread_standin SOURCES per_thread.cpp NEEDS standin_cuda LABELS standin NO_PCH)

if(TARGET standin_cuda)
  add_library(hidden_library SHARED EXCLUDE_FROM_ALL hidden_library.cpp)
  set_target_properties(hidden_library PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(hidden_library PRIVATE seam_settings standin_cuda)
endif()
seam_add_test(cuda_libraries SOURCES libraries.cpp NEEDS standin_cuda hidden_library LABELS standin)

seam_add_test(pool_overrun SOURCES pool_overrun.cu NEEDS vulkan ENVIRONMENT SEAM_POOL_EXACT=1)

seam_add_test(cuda_engine SOURCES cuda_blocks.cpp cuda_engine.cpp cuda_pinning.cpp
              NEEDS cuda OPTIONAL vulkan)
seam_add_test(cuda_engine_standin
              SOURCES cuda_blocks.cpp cuda_engine.cpp cuda_engine_faults.cpp cuda_lanes.cpp
                      cuda_pinning.cpp
              NEEDS standin_vulkan LABELS standin)

# The stand-in runs the copy kernel's source. This checks the PTX that a GPU gets.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_NVCC_EXECUTABLE AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 11.8)
  add_test(NAME block_kernel_ptx COMMAND ${PROJECT_SOURCE_DIR}/scripts/block-kernel-ptx --check
                                         ${CUDAToolkit_NVCC_EXECUTABLE})
else()
  seam_add_unbuilt(block_kernel_ptx nvcc)
endif()

if(TARGET seam::cuda)
  add_library(sanitizer_turns MODULE sanitizer_turns.cpp)
  target_include_directories(sanitizer_turns SYSTEM PRIVATE
                             $<TARGET_PROPERTY:seam::sdk_cuda,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(sanitizer_turns PRIVATE seam_settings ${CMAKE_DL_LIBS})
endif()
