include(${PROJECT_SOURCE_DIR}/cmake/catch2.cmake)

add_compile_options(${SEAM_TEST_FLAGS})
seam_add_subfolders(support standin)
