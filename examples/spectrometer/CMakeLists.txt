seam_return_without_cli11(spectrometer)

# KissFFT's C++ interface and nlohmann/json are headers only.
find_path(SEAM_KISSFFT_INCLUDE kissfft/kissfft.hh)
find_path(SEAM_JSON_INCLUDE nlohmann/json.hpp)
find_path(SEAM_SNDFILE_INCLUDE sndfile.h)
find_library(SEAM_SNDFILE_LIBRARY sndfile)
if(NOT SEAM_KISSFFT_INCLUDE)
  seam_add_unbuilt(example.spectrometer KissFFT)
  return()
elseif(NOT SEAM_JSON_INCLUDE)
  seam_add_unbuilt(example.spectrometer nlohmann/json)
  return()
elseif(NOT SEAM_SNDFILE_INCLUDE OR NOT SEAM_SNDFILE_LIBRARY)
  seam_add_unbuilt(example.spectrometer libsndfile)
  return()
endif()

include_directories(SYSTEM ${SEAM_KISSFFT_INCLUDE} ${SEAM_JSON_INCLUDE} ${SEAM_SNDFILE_INCLUDE})
seam_add_portable_example(spectrometer SOURCES main.cpp sigmf_metadata.cpp wav_header.cpp
                          LIBRARIES ${SEAM_SNDFILE_LIBRARY} NO_RUN)
if(TARGET seam::nvcc)
  target_link_libraries(spectrometer PRIVATE CUDA::cufft)
endif()

function(add_check name script)
  add_test(NAME example.spectrometer.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:spectrometer> ${ARGN})
  set_tests_properties(example.spectrometer.${name} PROPERTIES LABELS example SKIP_RETURN_CODE 4
                       TIMEOUT ${SEAM_TIMEOUT}
                       ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1;${SEAM_SANITIZER_ENVIRONMENT}")
endfunction()

foreach(backend IN ITEMS host cl_buffer cl_svm cuda_gdr cuda_device cuda_pinned hip_unified)
  add_check(${backend} check.py ${backend})
endforeach()
foreach(topic IN ITEMS wav sigmf endings)
  add_check(${topic} tests/check_${topic}.py)
endforeach()
