seam_add_test(channel SOURCES host.cpp)
seam_add_test(channel_opencl SOURCES opencl.cpp NEEDS opencl NO_OCLGRIND)
seam_add_test(channel_cuda SOURCES cuda.cpp kernels.cu NEEDS vulkan)
seam_add_test(channel_cuda_standin SOURCES cuda.cpp NEEDS standin_vulkan LABELS standin)
seam_add_test(channel_hip_standin SOURCES hip.cpp NEEDS standin_hip LABELS standin)

# HIP's NVIDIA platform runs nvcc's kernels. For an AMD GPU they are only compiled.
find_program(SEAM_HIPCC hipcc)
if(SEAM_HIP_PLATFORM STREQUAL "nvidia")
  seam_add_test(channel_hip SOURCES hip.cpp kernels.cu NEEDS hip)
elseif(TARGET seam::hip AND SEAM_HIPCC)
  add_test(NAME channel_hip.compiles
           COMMAND ${SEAM_HIPCC} -std=c++20 --offload-arch=gfx90a -I${PROJECT_SOURCE_DIR}/include
                   -c -x hip ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.hip.o)
  # This GPU has another clock. ROCm 5.2 has no device library for it, so nothing is linked.
  add_test(NAME channel_hip.compiles_gfx1100
           COMMAND ${SEAM_HIPCC} -std=c++20 --offload-arch=gfx1100 -nogpulib --cuda-device-only
                   -I${PROJECT_SOURCE_DIR}/include
                   -S -x hip ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o kernels.gfx1100.s)
  set_tests_properties(channel_hip.compiles channel_hip.compiles_gfx1100
                       PROPERTIES LABELS "extended;compile_fail")
else()
  seam_add_unbuilt(channel_hip hipcc)
endif()

# The one program that the ci preset runs under ThreadSanitizer. The tsan preset runs them all.
option(SEAM_CHANNEL_TSAN "Build the channel's host tests again, under ThreadSanitizer" OFF)
if(SEAM_CHANNEL_TSAN)
  seam_add_test(channel_tsan SOURCES host.cpp LIBRARIES -fsanitize=thread LABELS extended NO_PCH)
  target_compile_options(test_channel_tsan PRIVATE -fsanitize=thread -g1)
endif()
