#pragma once

#include "support/command_line.hpp"
#include "support/portable/run.hpp"
#include "volume_filter/gaussian.hpp"

#include <charconv>
#include <cstddef>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace seam::examples {

/// One value for all three axes, or three with `separator` between them.
inline std::vector<std::string> for_each_axis(const std::string& option, const std::string& text,
                                              char separator) {
  std::vector<std::string> parts(1);
  for (const char each : text)
    each == separator ? void(parts.emplace_back()) : parts.back().push_back(each);
  if (parts.size() == 1) parts.assign(3, text);
  if (parts.size() == 3) return parts;
  throw std::invalid_argument{option + " takes one value, or three with '" + separator +
                              "' between"};
}

inline double parse_sigma(const std::string& text) {
  double value = 0;
  const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (code == std::errc{} && end == text.data() + text.size() && value >= 0 && value <= 100) {
    return value;
  }
  throw std::invalid_argument{"--sigma takes numbers from 0 to 100, not '" + text + "'"};
}

inline boundary parse_edge(const std::string& name) {
  const std::map<std::string, boundary> rules{
      {"reflect", boundary::reflect}, {"nearest", boundary::clamp},
      {"clamp", boundary::clamp},     {"mirror", boundary::mirror},
      {"wrap", boundary::wrap},       {"constant", boundary::constant}};
  if (const auto found = rules.find(name); found != rules.end()) return found->second;
  throw std::invalid_argument{"--edge takes reflect, nearest, mirror, wrap or constant"};
}

struct volume_arguments {
  std::string input;
  std::string output;
  std::string dataset;
  std::string backend;
  sigmas sigma{1, 1, 1};
  boundary edge = boundary::reflect;
  std::optional<coordinates<3>> tile;
  std::size_t cache_mib = 0;
  bool as_float = false;
  bool replace = false;

  /// False if only the help was asked for. @throws std::invalid_argument
  [[nodiscard]] bool parse(int count, char** words) {
    command_line line{
        "volume_filter",
        "Applies a Gaussian filter to a volume of any size, as scipy.ndimage does.",
        "A name that ends in .npy is a NumPy file, one in .h5, .hdf5, .hdf, .he5 or .nxs an HDF5\n"
        "file, and one in .zarr, or an input folder, a Zarr array. HDF5 is read with shuffle and\n"
        "gzip, and Zarr 2 and 3 with zstd, Blosc, gzip or zlib. A uint16 volume is rounded back "
        "to\n"
        "uint16. Any other integers and floats are filtered and written as float32. OUT has the\n"
        "input's chunks but not its attributes, and appears only when it is whole."};
    line.add("IN", "PATH", "the volume", [this](const std::string& name) { input = name; });
    line.add("OUT", "PATH", "gets the result", [this](const std::string& name) { output = name; });
    line.add("--sigma", "S|Z,Y,X", "in voxels; default: 1", [this](const std::string& text) {
      const auto parts = for_each_axis("--sigma", text, ',');
      sigma = {parse_sigma(parts[0]), parse_sigma(parts[1]), parse_sigma(parts[2])};
    });
    line.add("--edge", "RULE", "reflect (the default), nearest, mirror, wrap or constant (zero)",
             [this](const std::string& name) { edge = parse_edge(name); });
    line.add("--dataset", "NAME", "in HDF5 files; default: the input's only volume, or else data",
             [this](const std::string& name) { dataset = name; });
    line.add_flag("--float", as_float, "write float32 even if the input is uint16");
    line.add_flag("--replace", replace, "replace OUT, all of it, if it exists");
    line.add("--tile", "N|ZxYxX", "default: whole chunks, of about 8 million voxels",
             [this](const std::string& text) {
               const auto parts = for_each_axis("--tile", text, 'x');
               tile.emplace();
               for (std::size_t d = 0; d < 3; ++d)
                 (*tile)[d] = decimal_value("--tile", parts[d], 1);
             });
    line.add_number("--cache", cache_mib, 1, 1 << 30,
                    "MiB of decoded input; default: enough to decode each chunk once");
    add_backend_option(line, backend);
    if (!line.parse(count, words)) return false;
    if (output.empty()) throw std::invalid_argument{"name an input and an output; see --help"};
    for (std::string* const name : {&input, &output}) {
      while (name->size() > 1 && name->ends_with('/')) name->pop_back();
    }
    return true;
  }
};

}  // namespace seam::examples
