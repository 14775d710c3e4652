add_test(NAME figures.report COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-report)
