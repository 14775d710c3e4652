# The matrix and the model name no policy, so all the programs share one build of them.
add_library(transfer_checks STATIC EXCLUDE_FROM_ALL matrix.cpp model.cpp model_failures.cpp
            model_scattered.cpp)
target_link_libraries(transfer_checks PRIVATE seam_settings seam::seam Catch2::Catch2)
set_target_properties(transfer_checks PROPERTIES UNITY_BUILD "${SEAM_UNITY}")
seam_use_precompiled_header(transfer_checks)

seam_add_test(transfer SOURCES batch.cpp host.cpp order.cpp pending.cpp scattered.cpp
              LIBRARIES transfer_checks)
seam_add_test(converted SOURCES any_strides.cpp converted.cpp converted_values.cpp)
# Oclgrind can neither stall a queue nor take several threads.
seam_add_test(transfer_opencl NEEDS opencl NO_OCLGRIND LIBRARIES transfer_checks
              SOURCES opencl.cpp opencl_queue.cpp converted_opencl.cpp scattered_opencl.cpp)
set(cuda_sources cuda.cpp cuda_queue.cpp converted_cuda.cpp mapped_files.cpp scattered_cuda.cpp)
seam_add_test(transfer_cuda AS_CUDA ${cuda_sources} NEEDS cuda LIBRARIES transfer_checks)
seam_add_test(transfer_cuda_standin SOURCES ${cuda_sources} NEEDS standin_cuda LABELS standin
              LIBRARIES transfer_checks)
