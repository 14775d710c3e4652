seam_add_test(hip SOURCES compile.cpp conformance.cpp queues.cpp NEEDS hip)
seam_add_test(hip_standin SOURCES conformance.cpp queues.cpp rocm_faults.cpp zero_copy.cpp
              NEEDS standin_hip LABELS standin)
seam_add_test(hip_engine SOURCES hip_blocks.cpp hip_engine.cpp NEEDS hip)
seam_add_test(hip_engine_standin SOURCES hip_blocks.cpp hip_engine.cpp
              NEEDS standin_hip LABELS standin)

seam_add_test(hip_per_thread SOURCES per_thread.cpp NEEDS hip NO_PCH)
