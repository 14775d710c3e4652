# KissFFT's C++ interface is one header.
find_path(SEAM_KISSFFT_INCLUDE kissfft/kissfft.hh)
if(NOT SEAM_KISSFFT_INCLUDE)
  seam_add_unbuilt(example.spectrometer KissFFT)
  return()
endif()

include_directories(SYSTEM ${SEAM_KISSFFT_INCLUDE})
seam_add_portable_example(spectrometer SOURCES main.cpp NO_RUN)
if(TARGET seam::nvcc)
  target_link_libraries(spectrometer PRIVATE CUDA::cufft)
endif()
foreach(backend IN ITEMS host cl_buffer cl_svm cuda_gdr cuda_device cuda_pinned hip_unified)
  add_test(NAME example.spectrometer.${backend}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.py $<TARGET_FILE:spectrometer> ${backend})
  set_tests_properties(example.spectrometer.${backend} PROPERTIES LABELS example SKIP_RETURN_CODE 4
                       TIMEOUT ${SEAM_TIMEOUT} ENVIRONMENT "${SEAM_SANITIZER_ENVIRONMENT}")
endforeach()
