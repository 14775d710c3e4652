add_library(codegen_loops OBJECT EXCLUDE_FROM_ALL loops.cpp)  # Puts it before clang-tidy.
target_link_libraries(codegen_loops PRIVATE seam_settings)
add_test(NAME codegen.same_loops COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same-loops
                                         ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include)
set_tests_properties(codegen.same_loops PROPERTIES SKIP_RETURN_CODE 4)
add_test(NAME codegen.no_ranges COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/no-ranges
                                        ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include)
