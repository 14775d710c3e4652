seam_add_test(safetensors SOURCES checkpoints.cpp NEEDS safetensors OPTIONAL standin_cuda)
