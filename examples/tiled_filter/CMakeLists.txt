seam_add_portable_example(tiled_filter SOURCES main.cpp ARGS --size 1000x1500)
seam_add_run_on_each_backend(tiled_filter --size 61x300 --tile 7x130 --slots 3)
add_test(NAME example.tiled_filter.files
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-files $<TARGET_FILE:tiled_filter>)
set_tests_properties(example.tiled_filter.files PROPERTIES LABELS example)
