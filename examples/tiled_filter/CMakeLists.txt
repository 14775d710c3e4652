seam_return_without_cli11(tiled_filter)
seam_optimise_at(1)  # scripts/gpu-check filters large images in tiles of one pixel.
seam_add_portable_example(tiled_filter SOURCES main.cpp ARGS --size 1000x1500)
seam_add_run_on_each_backend(tiled_filter --size 61x300 --tile 7x130 --slots 3)
seam_add_run_on_each_backend(tiled_filter.16_bits --bits 16 --size 21x300 --tile 7x131 --slots 3)
seam_add_run_on_each_backend(tiled_filter.edges --edge mirror,constant --size 21x300 --tile 7x131)
foreach(check edges files full-disk)
  add_test(NAME example.tiled_filter.${check}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-${check} $<TARGET_FILE:tiled_filter>)
  set_tests_properties(example.tiled_filter.${check} PROPERTIES LABELS example SKIP_RETURN_CODE 4)
endforeach()
