# Every ```cpp block of the README and the manual is a whole program, built and run from here.

if(TARGET seam::opencl)
  add_library(spoil_opencl MODULE spoil_opencl.cpp)
  target_link_libraries(spoil_opencl PRIVATE seam_settings seam::opencl ${CMAKE_DL_LIBS})
endif()

# For `// needs: hdf5`.
find_path(SEAM_libhdf5-dev_INCLUDE hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(SEAM_libhdf5-dev_LIBRARY hdf5 PATH_SUFFIXES hdf5/serial)
if(SEAM_libhdf5-dev_INCLUDE AND SEAM_libhdf5-dev_LIBRARY)
  add_library(hdf5 INTERFACE IMPORTED)
  target_include_directories(hdf5 INTERFACE ${SEAM_libhdf5-dev_INCLUDE})
  target_link_libraries(hdf5 INTERFACE ${SEAM_libhdf5-dev_LIBRARY})
endif()

# add_failure_test(<program> [args...]): the program must report a kernel that does not build, and a
# launch that is refused. Like the strict layer, this preloads a library.
function(add_failure_test program)
  if(TARGET ${program} AND TARGET spoil_opencl AND SEAM_STRICT_OPENCL AND NOT SEAM_SANITIZE)
    add_dependencies(${program} spoil_opencl)
    add_test(NAME example.${program}.reports_failures
             COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/reports-failures
                     $<TARGET_FILE:spoil_opencl> $<TARGET_FILE:${program}> ${ARGN})
    set_tests_properties(example.${program}.reports_failures PROPERTIES LABELS "example;opencl")
  endif()
endfunction()

file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(PREPEND pages ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  cmake_path(GET page STEM stem)
  string(MAKE_C_IDENTIFIER docs_${stem} stem)
  file(READ ${page} rest)
  set(count 0)
  set(line 1)
  while(TRUE)
    string(FIND "${rest}" "```cpp\n" start)
    if(start EQUAL -1)
      break()
    endif()
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(REGEX MATCHALL "\n" breaks "${before}")
    list(LENGTH breaks breaks)
    math(EXPR line "${line} + ${breaks}")
    math(EXPR count "${count} + 1")
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    seam_add_manual_program(${stem}_${count} docs ${page} ${line} "${code}")
    if(code MATCHES "enqueueNDRangeKernel")
      add_failure_test(${stem}_${count})
    endif()
  endwhile()
endforeach()

# This reads the text, so it needs no SDK and no GPU.
add_test(NAME docs.statuses COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/checks-statuses ${pages})
add_test(NAME docs.statuses.finds_mistakes
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/checks-statuses
                 ${CMAKE_CURRENT_SOURCE_DIR}/ignored_statuses.md)
set_tests_properties(docs.statuses.finds_mistakes PROPERTIES PASS_REGULAR_EXPRESSION
  ":6: [^\n]*launch.*:8: [^\n]*result.*:9: [^\n]*result.*:13: [^\n]*OpenCL.*:18: [^\n]*OpenCL.*\n5 ignored")

# The examples are declared after the tests, so this is called at the end.
function(add_failure_tests_of_examples)
  foreach(example IN ITEMS zero_copy eigen boost_compute)
    add_failure_test(${example})
  endforeach()
  add_failure_test(tiled_gemm --backend cl_buffer)
endfunction()
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL add_failure_tests_of_examples)
