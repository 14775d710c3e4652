seam_return_without_cli11(heat)

# OpenMPI is not instrumented and keeps its allocations to the end, so a sanitized build does without.
if(NOT SEAM_SANITIZE)
  set(ranks OPTIONAL mpi)
endif()
seam_add_portable_example(heat SOURCES main.cpp ${ranks} NO_RUN)
set(small --size 13 --steps 6 --parts 3)
seam_add_run_on_each_backend(heat ${small})
if(ranks AND TARGET seam::mpi)
  foreach(backend IN ITEMS host cl_buffer cuda_device)
    seam_add_run(example.heat.mpi.${backend} heat ARGS --backend ${backend} ${small} RANKS 2 3
                 LABELS example mpi)
  endforeach()
endif()
