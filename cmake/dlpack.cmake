# DLPack 1 for seam's own tests: the system's, else conda-forge's where micromamba exists.
seam_find_sdk(dlpack missing)
find_program(SEAM_MICROMAMBA micromamba)
if(missing AND SEAM_MICROMAMBA)
  set(prefix ${PROJECT_BINARY_DIR}/_deps/dlpack-conda)
  message(STATUS "seam: installing DLPack 1.3 from conda-forge into ${prefix}")
  execute_process(COMMAND ${SEAM_MICROMAMBA} create --yes --quiet --no-deps --prefix ${prefix}
                          --override-channels --channel conda-forge dlpack=1.3
                  COMMAND_ERROR_IS_FATAL ANY)
  set(SEAM_DLPACK_INCLUDE_DIR ${prefix}/include CACHE PATH "The folder of dlpack/dlpack.h" FORCE)
endif()
