#pragma once

#include "support/command_line.hpp"
#include "tiled_filter/edge_rules.hpp"

#include <seam/seam.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace seam::examples {

/// Reads ROWSxCOLUMNS, the value of `option`. @throws std::invalid_argument
inline coordinates<2> parse_extents(const std::string& option, std::string_view text) {
  const std::size_t cross = text.find('x');
  if (cross == std::string_view::npos) {
    throw std::invalid_argument{option + " takes ROWSxCOLUMNS, such as 256x512"};
  }
  const std::string side = "each side of " + option + " ROWSxCOLUMNS";
  return {decimal_value(side, text.substr(0, cross), 1),
          decimal_value(side, text.substr(cross + 1), 1)};
}

/// The arguments that tiled_filter and distributed_filter both take.
struct filter_arguments {
  std::vector<std::string> files;
  std::optional<coordinates<2>> tile;
  edge_rules edges;
  std::size_t slots = 0;

  /// What the help says about the files.
  static constexpr const char* formats =
      "IN is raw PGM (P5), plain PGM (P2) or one-channel PAM (P7), with any maximum grey value up\n"
      "to 65535, and OUT is raw PGM with the same maximum. Only a plain image is loaded whole.\n"
      "What follows the first image is ignored. Colour, transparency, bitmaps and pixels above\n"
      "the maximum are refused.";

  void add_to(command_line& line) {
    const auto add_file = [this](const std::string& name) { files.push_back(name); };
    line.add("IN", "FILE", "the image", add_file);
    line.add("OUT", "FILE", "gets the blurred image", add_file);
    line.add("--tile", "ROWSxCOLUMNS", "default: bands of whole rows, of up to 4 MiB",
             [this](const std::string& text) { tile = parse_extents("--tile", text); });
    line.add_number("--slots", slots, 1, SIZE_MAX,
                    "the tiles of the input, and of the output, in the scratch;\n"
                    "default: 3 to 8");
    line.add("--edge", "RULE",
             "what lies beyond the image, as in scipy.ndimage: clamp (or\n"
             "nearest), wrap, constant (zero), reflect or mirror;\n"
             "ROWS,COLUMNS gives one rule for above and below, and one for\n"
             "left and right; default: clamp",
             [this](const std::string& text) { edges = parse_edge_rules(text); });
  }
};

}  // namespace seam::examples
