# Catch2 v3: the system's, else conda-forge's where micromamba exists, else built from source.
find_package(Catch2 3.3 CONFIG QUIET)

find_program(SEAM_MICROMAMBA micromamba)
if(NOT Catch2_FOUND AND SEAM_MICROMAMBA)
  # Later builds on conda-forge need a newer libstdc++ than g++ 12's.
  set(prefix ${PROJECT_BINARY_DIR}/_deps/catch2-conda)
  message(STATUS "seam: installing Catch2 3.6.0 from conda-forge into ${prefix}")
  execute_process(COMMAND ${SEAM_MICROMAMBA} create --yes --quiet --no-deps --prefix ${prefix}
                          --override-channels --channel conda-forge catch2=3.6.0)
  find_package(Catch2 3.3 CONFIG QUIET PATHS ${prefix} NO_DEFAULT_PATH)
endif()

if(NOT Catch2_FOUND)
  message(STATUS "seam: fetching Catch2 3.6.0 from GitHub")
  include(FetchContent)
  FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git
                       GIT_TAG v3.6.0 GIT_SHALLOW ON SYSTEM)
  FetchContent_MakeAvailable(Catch2)
endif()
