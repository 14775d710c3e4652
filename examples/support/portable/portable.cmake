# seam_add_portable_example(<name> ...): an example whose job.hpp runs on every policy that this
# machine can build. It takes what seam_add_example takes.
function(seam_add_portable_example name)
  set(folder ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(sources "")
  foreach(api IN ITEMS opencl hip)
    if(TARGET seam::${api})
      # A library of its own keeps one API's flags away from the other sources.
      add_library(${name}_${api} OBJECT ${folder}/run_on_${api}.cpp)
      target_include_directories(${name}_${api} PRIVATE .)
      target_link_libraries(${name}_${api} PRIVATE seam_settings seam::${api})
      string(TOUPPER ${api} upper)
      list(APPEND sources LIBRARIES ${name}_${api} DEFINITIONS SEAM_WITH_${upper}=1)
    endif()
  endforeach()
  seam_add_example(${name} ${ARGN} ${sources} LIBRARIES command_line
                   CU_SOURCES ${folder}/run_on_cuda.cu)
  target_include_directories(${name} PRIVATE .)
endfunction()

# seam_add_run_on_each_backend(<name>[.<case>] args...): one CTest entry per policy. One that this
# machine cannot open is skipped.
function(seam_add_run_on_each_backend name)
  get_filename_component(program ${name} NAME_WE)
  foreach(backend IN ITEMS host cl_buffer cl_svm cuda_gdr cuda_device cuda_pinned hip_unified)
    set(labels example)
    if(backend MATCHES "^cl_" AND TARGET seam::opencl)
      list(APPEND labels opencl)
    endif()
    if(backend STREQUAL "cl_svm")
      list(APPEND labels NO_OCLGRIND)
    endif()
    seam_add_run(example.${name}.${backend} ${program} ARGS --backend ${backend} ${ARGN}
                 LABELS ${labels})
  endforeach()
endfunction()
