#pragma once

#include "support/command_line.hpp"
#include "tiled_filter/edge_rules.hpp"

#include <seam/seam.hpp>

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace seam::examples {

/// The command line of the filters.
struct filter_arguments {
  std::vector<std::string> files;
  std::string backend;
  std::optional<coordinates<2>> tile;
  std::optional<coordinates<2>> size;
  std::optional<std::size_t> pixel_bytes;
  edge_rules edges;
  std::size_t slots = 0;
  bool help = false;

  /// @throws std::invalid_argument
  filter_arguments(int count, char** words) {
    for (command_line line{count, words}; line.next();) {
      const std::string& word = line.word();
      if (word == "--help" || word == "-h") {
        help = true;
      } else if (word == "--backend") {
        backend = line.value();
      } else if (word == "--tile") {
        tile = pair(word, line.value());
      } else if (word == "--edge") {
        edges = parse_edge_rules(line.value());
      } else if (word == "--size") {
        size = pair(word, line.value());
      } else if (word == "--bits") {
        const std::string_view bits = line.value();
        if (bits != "8" && bits != "16") throw std::invalid_argument{"--bits takes 8 or 16"};
        pixel_bytes = bits == "8" ? 1 : 2;
      } else if (word == "--slots") {
        slots = line.number(1);
      } else if (word.starts_with('-')) {
        throw std::invalid_argument{"there is no option " + word + "; see --help"};
      } else {
        files.push_back(word);
      }
    }
    if (!files.empty() && (files.size() != 2 || size || pixel_bytes)) {
      throw std::invalid_argument{
          "name an input and an output, or no file and perhaps --size and --bits"};
    }
  }

 private:
  static coordinates<2> pair(const std::string& option, std::string_view text) {
    const std::size_t cross = text.find('x');
    if (cross == std::string_view::npos) {
      throw std::invalid_argument{option + " takes ROWSxCOLUMNS, such as 256x512"};
    }
    const std::string side = "each side of " + option + " ROWSxCOLUMNS";
    return {number_option(side, text.substr(0, cross), 1),
            number_option(side, text.substr(cross + 1), 1)};
  }
};

}  // namespace seam::examples
