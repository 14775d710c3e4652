seam_add_test(spilling SOURCES budget.cpp backing.cpp host.cpp)
# Oclgrind can neither stall a queue nor take several threads.
seam_add_test(spilling_opencl SOURCES opencl.cpp NEEDS opencl NO_OCLGRIND)
seam_add_test(spilling_cuda AS_CUDA cuda.cpp NEEDS cuda)
seam_add_test(spilling_cuda_standin SOURCES cuda.cpp NEEDS standin_cuda LABELS standin)
