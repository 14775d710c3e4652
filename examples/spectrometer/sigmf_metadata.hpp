#pragma once

#include "spectrometer/sample_layout.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace seam::examples::spectra {

/// What a `.sigmf-meta` file says about its samples.
struct sigmf_metadata {
  std::filesystem::path file;
  std::filesystem::path dataset;
  std::string datatype;
  sample_layout layout;
};

/// The metadata of the recording that `path` names: by its metadata file, by its dataset, or
/// without an extension. Empty if no metadata belongs to `path`.
/// @throws std::runtime_error if the metadata is damaged, or `path` is an archive or a collection.
std::optional<sigmf_metadata> find_sigmf_metadata(const std::filesystem::path& path);

}  // namespace seam::examples::spectra
