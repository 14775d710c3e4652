seam_add_test(arrays SOURCES npy.cpp npy_numpy.cpp chunked.cpp chunked_model.cpp)
add_test(NAME arrays.numpy
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with_numpy.py $<TARGET_FILE:test_arrays>)
set_tests_properties(arrays.numpy PROPERTIES SKIP_RETURN_CODE 4 TIMEOUT ${SEAM_TIMEOUT}
                     ENVIRONMENT "${SEAM_SANITIZER_ENVIRONMENT}")
seam_add_test(arrays_cuda AS_CUDA staged.cpp NEEDS cuda)
seam_add_test(arrays_cuda_standin SOURCES staged.cpp NEEDS standin_cuda LABELS standin)
