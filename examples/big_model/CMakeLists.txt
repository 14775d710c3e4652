seam_return_without_cli11(big_model)
seam_add_portable_example(big_model SOURCES main.cpp NO_RUN)
if(TARGET seam::nvcc)
  target_link_libraries(big_model PRIVATE CUDA::cublas)
endif()

set(tiny --layers 12 --width 64 --batch 4 --passes 2)
seam_add_run_on_each_backend(big_model ${tiny} NO_OCLGRIND)

# add_case(<name> <what it must print> args...)
function(add_case name pattern)
  seam_add_run(example.big_model.${name} big_model ARGS --backend host ${ARGN} LABELS example)
  set_tests_properties(example.big_model.${name} PROPERTIES PASS_REGULAR_EXPRESSION ${pattern})
endfunction()
add_case(wrong_layer "results DIFFER" ${tiny} --swap-layers)
add_case(too_large "resident run is skipped.*equal bits"
         --layers 8 --stored 3 --width 256 --batch 1 --passes 1 --budget 1)
