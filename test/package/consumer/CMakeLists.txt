# A user's project. scripts/full-check copies it out of the checkout and builds it once per WAY.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

# The settings that a careless dependency changes.
function(snapshot out)
  set(state "")
  foreach(name CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_BUILD_TYPE CMAKE_CXX_STANDARD
               CMAKE_CXX_COMPILER_LAUNCHER CMAKE_RUNTIME_OUTPUT_DIRECTORY BUILD_TESTING)
    string(APPEND state "${name}=${${name}} ")
  endforeach()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(${out} "${state}${languages}" PARENT_SCOPE)
endfunction()
snapshot(before)

if(WAY STREQUAL "find_package")
  # What the first manual asks for must still be found.
  set(SEAM_VERSION 0.1 CACHE STRING "The version to ask for")
  find_package(seam ${SEAM_VERSION} CONFIG REQUIRED COMPONENTS opencl)
elseif(WAY STREQUAL "fetch_content")
  include(FetchContent)
  FetchContent_Declare(seam GIT_REPOSITORY ${SEAM_URL} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(seam)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${SEAM_FOLDER} seam)
else()
  message(FATAL_ERROR "Set WAY to find_package, fetch_content or add_subdirectory")
endif()

snapshot(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "seam changed this project's settings from\n${before}\nto\n${after}")
endif()
foreach(target seam::seam seam::opencl)
  get_target_property(options ${target} INTERFACE_COMPILE_OPTIONS)
  if(options)
    message(FATAL_ERROR "${target} forces these flags on its users: ${options}")
  endif()
endforeach()
if(NOT WAY STREQUAL "find_package")
  get_property(folders DIRECTORY ${seam_SOURCE_DIR} PROPERTY SUBDIRECTORIES)
  if(folders)
    message(FATAL_ERROR "seam builds its own programs inside this project: ${folders}")
  endif()
endif()

# Hidden visibility gives the library its own copy of whatever seam's headers do not export.
add_library(solver SHARED solver.cpp kernel.cpp)
set_target_properties(solver PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(solver PUBLIC seam::opencl)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE solver)
