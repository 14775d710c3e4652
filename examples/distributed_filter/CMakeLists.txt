seam_return_without_cli11(distributed_filter)
seam_add_example(distributed_filter SOURCES main.cpp LIBRARIES command_line NEEDS mpi NO_RUN)
if(TARGET distributed_filter)
  foreach(ranks IN ITEMS 1 2 4)
    set(entry example.distributed_filter.${ranks}_ranks)
    add_test(NAME ${entry}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-same $<TARGET_FILE:tiled_filter>
                     ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                     $<TARGET_FILE:distributed_filter>)
    set_tests_properties(${entry} PROPERTIES LABELS "example;mpi" TIMEOUT 120
                         ENVIRONMENT "${SEAM_MPI_ENVIRONMENT}")
  endforeach()
endif()
