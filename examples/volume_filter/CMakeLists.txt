seam_return_without_cli11(volume_filter)

# Each entry is a Debian package, its header, and its library if it has one.
set(includes "")
set(libraries "")
foreach(need IN ITEMS libhdf5-dev:hdf5.h:hdf5 libdeflate-dev:libdeflate.h:deflate
                      libblosc-dev:blosc.h:blosc libzstd-dev:zstd.h:zstd
                      nlohmann-json3-dev:nlohmann/json.hpp)
  string(REPLACE ":" ";" need ${need})
  list(POP_FRONT need package header)
  find_path(SEAM_${package}_INCLUDE ${header} PATH_SUFFIXES hdf5/serial)
  if(need)
    find_library(SEAM_${package}_LIBRARY ${need} PATH_SUFFIXES hdf5/serial)
  endif()
  if(NOT SEAM_${package}_INCLUDE OR (need AND NOT SEAM_${package}_LIBRARY))
    seam_add_unbuilt(example.volume_filter ${package})
    return()
  endif()
  list(APPEND includes ${SEAM_${package}_INCLUDE})
  list(APPEND libraries ${SEAM_${package}_LIBRARY})
endforeach()

# The formats know nothing of policies, so they are compiled once.
add_library(volume_formats STATIC EXCLUDE_FROM_ALL
            codecs.cpp hdf5_volume.cpp volume_layout.cpp zarr_volume.cpp)
set_target_properties(volume_formats PROPERTIES UNITY_BUILD "${SEAM_UNITY}")
target_include_directories(volume_formats SYSTEM PRIVATE ${includes})
target_link_libraries(volume_formats PRIVATE seam_settings ${libraries})
seam_add_portable_example(volume_filter SOURCES main.cpp LIBRARIES volume_formats NO_RUN)

# `scripts/full-check volumes` runs check.py, which covers the other formats.
foreach(backend IN ITEMS host cl_buffer cl_svm cuda_gdr cuda_device cuda_pinned hip_unified)
  add_test(NAME example.volume_filter.${backend}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/check_npy.py $<TARGET_FILE:volume_filter>
                   ${backend})
  set_tests_properties(example.volume_filter.${backend} PROPERTIES LABELS example
                       SKIP_RETURN_CODE 4 TIMEOUT ${SEAM_TIMEOUT}
                       ENVIRONMENT "${SEAM_SANITIZER_ENVIRONMENT}")
endforeach()
