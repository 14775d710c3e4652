add_library(plugin_sources OBJECT EXCLUDE_FROM_ALL handler.cpp main.cpp plugin.cpp)  # For clang-tidy.
target_link_libraries(plugin_sources PRIVATE seam_settings)
add_test(NAME plugins COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${CMAKE_CXX_COMPILER})
set_tests_properties(plugins PROPERTIES LABELS extended)
