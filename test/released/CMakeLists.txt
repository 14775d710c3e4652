# What was released must keep working. programs/ holds every program of the manuals at the commits
# 2a74c3f (version 0.1.0) and 5cd0fc6, and headers.txt the headers that they tell users to include.
# A release adds to both; nothing in them is ever edited or removed.

file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${programs} headers.txt)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM stem)
  file(READ ${program} code)
  seam_add_manual_program(released_${stem} released ${program} 1 "${code}")
endforeach()

# The paths are looked for without a compiler, which needs no SDK and cannot find another seam.
add_test(NAME released.header_paths COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/headers-exist)
