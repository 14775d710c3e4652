seam_add_test(opencl SOURCES boxes.cpp cl_buffer.cpp cl_queue.cpp cl_svm.cpp conformance.cpp
              spellings.cpp NEEDS opencl)
seam_add_test(cl_engine SOURCES cl_blocks.cpp cl_engine.cpp NEEDS opencl)
seam_add_test(opencl_queues SOURCES queues.cpp NEEDS opencl NO_OCLGRIND
              ENVIRONMENT "POCL_DEVICES=pthread pthread")
