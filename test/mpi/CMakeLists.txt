seam_add_test(mpi SOURCES main.cpp mpi_engine.cpp NEEDS mpi RANKS 1 3)
# Open MPI's one-sided communication over TCP does not allow threads.
seam_add_run(mpi.loopback test_mpi LABELS mpi RANKS 2 ENVIRONMENT SEAM_TEST_MPI_SINGLE=1
             OMPI_MCA_btl=self,tcp OMPI_MCA_osc=^sm,ucx)
seam_add_run(mpi.halves test_mpi LABELS mpi RANKS 4 ARGS [halves])
