# An object library, so that its operator new replaces the standard one in every program.
add_library(fault_sweep OBJECT heap.cpp sweep.cpp)
target_link_libraries(fault_sweep PUBLIC seam_settings standin Catch2::Catch2)

seam_add_test(faults_host SOURCES host.cpp LIBRARIES fault_sweep LABELS standin faults)
seam_add_test(faults_opencl SOURCES opencl.cpp opencl_calls.cpp NEEDS standin_opencl
              LIBRARIES fault_sweep LABELS standin faults)
set(adaptors_timeout 900)
if(SEAM_SANITIZE)
  # These two sweeps are the longest, and ThreadSanitizer makes them twenty times as long.
  set(sanitized DEFINITIONS SEAM_SANITIZED TIMEOUT 3000)
  set(adaptors_timeout 3000)
endif()
seam_add_test(faults_cuda SOURCES cuda.cpp cuda_order.cpp NEEDS standin_vulkan LIBRARIES fault_sweep
              ${sanitized} LABELS standin faults)
seam_add_test(faults_hip SOURCES hip.cpp NEEDS standin_hip LIBRARIES fault_sweep
              LABELS standin faults)
seam_add_test(faults_adaptors SOURCES adaptors.cpp NEEDS standin_opencl OPTIONAL standin_vulkan
              LIBRARIES fault_sweep LABELS standin faults extended TIMEOUT ${adaptors_timeout})

# Planting the faults takes minutes, so CTest only checks that the table still fits the headers.
find_package(Python3 3.11 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME mutants_apply
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/scripts/mutation-check --dry-run)
  set_tests_properties(mutants_apply PROPERTIES LABELS standin)
endif()
