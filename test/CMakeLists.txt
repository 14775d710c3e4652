include(${PROJECT_SOURCE_DIR}/cmake/catch2.cmake)
seam_write_sdk_flags(testing Catch2::Catch2)

seam_optimise_at(0)
seam_add_precompiled_headers()
include(${PROJECT_SOURCE_DIR}/cmake/manual.cmake)
seam_add_subfolders(support standin docs)
