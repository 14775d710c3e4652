seam_add_test(dlpack SOURCES dlpack.cpp NEEDS dlpack)
seam_add_test(dlpack_cuda AS_CUDA dlpack_cuda.cpp NEEDS dlpack cuda OPTIONAL vulkan)
seam_add_test(dlpack_cuda_standin SOURCES dlpack_cuda.cpp NEEDS dlpack standin_vulkan LABELS standin)
seam_add_test(dlpack_hip SOURCES dlpack_hip.cpp NEEDS dlpack hip)
seam_add_test(dlpack_hip_standin SOURCES dlpack_hip.cpp NEEDS dlpack standin_hip LABELS standin)

seam_add_test(ipc_cuda AS_CUDA ipc_cuda.cpp NEEDS cuda OPTIONAL vulkan)
seam_add_test(ipc_cuda_standin SOURCES ipc_cuda.cpp NEEDS standin_vulkan LABELS standin)
seam_add_test(ipc_hip SOURCES ipc_hip.cpp NEEDS hip)
seam_add_test(ipc_hip_standin SOURCES ipc_hip.cpp NEEDS standin_hip LABELS standin)

seam_add_test(nvtx SOURCES nvtx.cpp nvtx_tool.cpp NEEDS nvtx cuda NO_PCH NO_UNITY)
seam_add_test(nvtx_standin SOURCES nvtx.cpp nvtx_tool.cpp NEEDS nvtx standin_cuda LABELS standin
              NO_PCH NO_UNITY)
