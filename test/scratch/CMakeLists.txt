seam_add_test(scratch SOURCES tiling.cpp scratchpad.cpp for_each_tile.cpp engine.cpp footprint.cpp
                              lifetimes.cpp lost_reads.cpp several_policies.cpp waits.cpp
                              written_files.cpp written_sources.cpp)
seam_add_test(streams SOURCES chunks.cpp files.cpp)
seam_add_test(scratch_captures_standin SOURCES captures.cpp NEEDS standin_cuda LABELS standin)
seam_add_compile_fail_test(const_push SOURCES const_push.cpp MATCHES "over const data cannot push")
