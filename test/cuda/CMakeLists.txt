seam_add_test(vulkan SOURCES vulkan_memory.cpp NEEDS vulkan)
seam_add_test(cuda SOURCES on_hardware.cu NEEDS cuda OPTIONAL vulkan)
seam_add_test(cuda_standin
              SOURCES conformance.cpp cuda_gdr.cpp gdr_conformance.cpp replication.cpp
                      without_hardware.cpp
              NEEDS standin_vulkan LABELS standin)

seam_add_test(cuda_engine SOURCES cuda_engine.cpp NEEDS cuda OPTIONAL vulkan)
seam_add_test(cuda_engine_standin SOURCES cuda_engine.cpp cuda_engine_faults.cpp
              NEEDS standin_vulkan LABELS standin)
