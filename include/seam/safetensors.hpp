#pragma once

/// @file
/// Reading and writing safetensors checkpoints, and everything in seam.hpp. It needs Linux, and
/// `<nlohmann/json.hpp>`, 3.11 or later.

#include <seam/io/safetensors/checkpoint.hpp>
#include <seam/io/safetensors/checkpoint_writer.hpp>
#include <seam/io/safetensors/load_tensors.hpp>
#include <seam/io/safetensors/tensor_loader.hpp>
#include <seam/seam.hpp>
