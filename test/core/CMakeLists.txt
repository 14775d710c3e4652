seam_add_test(core SOURCES address_index.cpp async_failures.cpp boxes.cpp claim_table.cpp
                           custom_policy.cpp fence_pacer.cpp fork.cpp guard.cpp misuse.cpp)

add_executable(test_debug_mode debug_mode.cpp)
target_link_libraries(test_debug_mode PRIVATE seam_settings)
target_compile_definitions(test_debug_mode PRIVATE _GLIBCXX_DEBUG)
add_dependencies(tests test_debug_mode)
add_dependencies(quick_tests test_debug_mode)
seam_add_run(debug_mode test_debug_mode)
