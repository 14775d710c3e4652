# The programs of the manual, today's (test/docs) and the released one's (test/released).

add_library(docs_skip_unsupported OBJECT docs/skip_unsupported.cpp)
target_link_libraries(docs_skip_unsupported PRIVATE seam_settings)

# seam_add_manual_program(<name> <label> <file> <line> <code>): builds and runs `code`, which starts
# at that line of that file. A first line such as `// needs: opencl` names what it needs; with
# `nvcc` it is CUDA source. A program that was added before is not added again, so a released one
# costs nothing while today's manual shows it unchanged.
function(seam_add_manual_program name label file line code)
  string(SHA256 hash "${code}")
  get_property(added GLOBAL PROPERTY seam_manual_program_${hash})
  if(added)
    return()
  endif()
  set_property(GLOBAL PROPERTY seam_manual_program_${hash} ON)

  set(needs "")
  if(code MATCHES "^// needs: ([^\n]*)")
    string(REGEX MATCHALL "[A-Za-z0-9_:]+" needs "${CMAKE_MATCH_1}")
  endif()
  # Where Vulkan's headers are installed, such a block would build and hide the omission.
  if(code MATCHES "seam::cuda_gdr" AND NOT "vulkan" IN_LIST needs)
    message(FATAL_ERROR "${name} uses cuda_gdr; add vulkan to its `// needs:` line")
  endif()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  if("nvcc" IN_LIST needs)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  endif()
  # Copied only when it differs, so that an edit elsewhere on the page rebuilds nothing.
  file(WRITE ${source}.new "#line ${line} \"${file}\"\n${code}")
  file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)
  set(options "")
  if(needs MATCHES "cuda|vulkan|nvcc|hip")
    list(APPEND options LIBRARIES docs_skip_unsupported)
  endif()
  if("mpi" IN_LIST needs)
    list(APPEND options RANKS 2)
  endif()
  seam_add_example(${name} SOURCES ${source} NEEDS ${needs} LABELS ${label} NO_OCLGRIND ${options})
  if(TARGET ${name})
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()
