# These read the text, so they need no compiler and no SDK. Each is also run on planted mistakes.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(headers ${PROJECT_SOURCE_DIR}/include/seam)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(PREPEND pages ${PROJECT_SOURCE_DIR}/README.md)

add_test(NAME layout.layers COMMAND ${here}/layers ${headers})
add_test(NAME layout.layers.finds_mistakes COMMAND ${here}/layers ${here}/mistakes)
set_tests_properties(layout.layers.finds_mistakes PROPERTIES PASS_REGULAR_EXPRESSION
  "include seam.hpp.*include transfer\n2 faults")

add_test(NAME layout.public_names COMMAND ${here}/public-names ${headers} ${pages})
add_test(NAME layout.public_names.finds_mistakes
         COMMAND ${here}/public-names ${here}/mistakes ${here}/mistakes/page.md)
set_tests_properties(layout.public_names.finds_mistakes PROPERTIES PASS_REGULAR_EXPRESSION
  "stray_concept.*stray_class.*stray_function.*stray_constant.*\n4 public names")

add_test(NAME layout.links COMMAND ${here}/links ${pages} ${PROJECT_SOURCE_DIR}/CHANGELOG.md
                                   ${PROJECT_SOURCE_DIR}/examples/spectrometer/README.md)
add_test(NAME layout.links.finds_mistakes COMMAND ${here}/links ${here}/mistakes/links.md)
set_tests_properties(layout.links.finds_mistakes PROPERTIES PASS_REGULAR_EXPRESSION
  "absent.md.*#absent.*links.md#in-code.*\n3 broken links")
