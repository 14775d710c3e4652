# `scripts/full-check fuzz` links these with libFuzzer. Here they are only kept compiling.
add_library(fuzz_targets OBJECT matrix_market.cpp npy.cpp pgm.cpp)
target_link_libraries(fuzz_targets PRIVATE seam_settings)
if(TARGET seam::safetensors)
  target_sources(fuzz_targets PRIVATE safetensors.cpp)
  target_link_libraries(fuzz_targets PRIVATE seam::safetensors)
endif()
