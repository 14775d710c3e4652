seam_return_without_cli11(conjugate_gradient)
seam_add_portable_example(conjugate_gradient SOURCES main.cpp NO_RUN)
seam_add_run_on_each_backend(conjugate_gradient ${CMAKE_CURRENT_SOURCE_DIR}/small.mtx)
foreach(backend IN ITEMS cuda_gdr cuda_device cuda_pinned hip_unified)
  seam_add_run(example.conjugate_gradient.graph.${backend} conjugate_gradient
               ARGS --graph --backend ${backend} LABELS example)
endforeach()
seam_add_run(example.conjugate_gradient.generated conjugate_gradient ARGS --backend host
             LABELS example)
seam_add_run(example.conjugate_gradient.rounded conjugate_gradient
             ARGS ${CMAKE_CURRENT_SOURCE_DIR}/rounded.mtx --backend host LABELS example)
add_test(NAME example.conjugate_gradient.refusals
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-refusals $<TARGET_FILE:conjugate_gradient>)
set_tests_properties(example.conjugate_gradient.refusals PROPERTIES LABELS example)
