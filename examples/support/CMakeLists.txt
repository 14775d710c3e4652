# Every example that has options links this, so that CLI11 is compiled once.
find_path(SEAM_CLI11_INCLUDE CLI/CLI.hpp)
if(SEAM_CLI11_INCLUDE)
  add_library(command_line STATIC command_line.cpp)
  target_include_directories(command_line SYSTEM PRIVATE ${SEAM_CLI11_INCLUDE})
  target_link_libraries(command_line PRIVATE seam_settings)
endif()

# Without CLI11, shows the example as skipped and leaves the calling folder.
macro(seam_return_without_cli11 name)
  if(NOT TARGET command_line)
    seam_add_unbuilt(example.${name} CLI11)
    return()
  endif()
endmacro()
