seam_add_test(mpi SOURCES main.cpp mpi_engine.cpp room.cpp synchronize.cpp unwinding.cpp
              NEEDS mpi RANKS 1 3)
# Open MPI's one-sided communication over TCP does not allow threads.
set(loopback SEAM_TEST_MPI_SINGLE=1 OMPI_MCA_btl=self,tcp OMPI_MCA_osc=^sm,ucx
    MPIR_CVAR_NOLOCAL=1 UCX_TLS=self,tcp UCX_NET_DEVICES=lo)
seam_add_run(mpi.loopback test_mpi LABELS mpi RANKS 2 ENVIRONMENT ${loopback})
seam_add_run(mpi.halves test_mpi LABELS mpi RANKS 4 ARGS [halves])
seam_add_run(mpi.lone_throw test_mpi LABELS mpi RANKS 2 ARGS [lone_throw])
seam_add_run(mpi.finalize test_mpi LABELS mpi RANKS 2 ARGS [finalize])
seam_add_run(mpi.finalize.loopback test_mpi LABELS mpi RANKS 2 ARGS [finalize]
             ENVIRONMENT ${loopback})

# with_small_shm(<name> <tag> [VARIABLE=value...])
function(with_small_shm name tag)
  add_test(NAME mpi.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-small-shm ${MPIEXEC_EXECUTABLE}
                   ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_mpi> [${tag}])
  set_tests_properties(mpi.${name} PROPERTIES LABELS mpi SKIP_RETURN_CODE 4 TIMEOUT ${SEAM_TIMEOUT}
                       ENVIRONMENT "${SEAM_MPI_ENVIRONMENT};${ARGN}")
endfunction()

if(TARGET test_mpi)
  with_small_shm(small_shm small_shm)
  with_small_shm(small_shm.osc_sm small_shm OMPI_MCA_osc=sm)
  with_small_shm(small_shm.loopback unused_shm ${loopback})
endif()
