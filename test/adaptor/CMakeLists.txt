seam_add_test(pool SOURCES lost_results.cpp pool.cpp pool_limit.cpp)
seam_add_test(pool_opencl SOURCES pool_opencl.cpp NEEDS opencl)
find_package(mdspan CONFIG QUIET)
seam_add_test(adaptor SOURCES checked.cpp nesting.cpp pmr.cpp to_mdspan.cpp tracked.cpp
              OPTIONAL cuda std::mdspan)
seam_add_test(adaptor_opencl SOURCES nesting_opencl.cpp NEEDS opencl)
# Oclgrind would log the bugs that are planted in kernels.
seam_add_test(planted_bugs SOURCES planted_bugs.cpp NEEDS opencl NO_OCLGRIND)
seam_add_test(adaptor_cuda SOURCES on_hardware.cu NEEDS vulkan)
seam_add_test(adaptor_cuda_standin SOURCES nesting_cuda.cpp pool_cuda.cpp
              NEEDS standin_vulkan LABELS standin)
seam_add_test(adaptor_hip SOURCES nesting_hip.cpp pool_hip.cpp NEEDS hip)
seam_add_test(adaptor_hip_standin SOURCES nesting_hip.cpp pool_hip.cpp
              NEEDS standin_hip LABELS standin)
