# scripts/lib/toolchains.sh builds these programs. This target is for clang-tidy and for editors.
add_library(toolchains OBJECT EXCLUDE_FROM_ALL host.cpp)
target_link_libraries(toolchains PRIVATE seam_settings)
