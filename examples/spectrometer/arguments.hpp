#pragma once

#include "spectrometer/filter_bank.hpp"
#include "support/command_line.hpp"

#include <cctype>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace seam::examples::spectra {

struct arguments {
  std::vector<std::string> files;
  std::string backend;
  std::size_t value_bytes = 0;
  settings bank;
  bool help = false;

  /// @throws std::invalid_argument
  arguments(int count, char** words) {
    std::string format;
    for (command_line line{count, words}; line.next();) {
      const std::string& word = line.word();
      if (word == "--help" || word == "-h") {
        help = true;
        return;
      }
      if (word == "--backend") {
        backend = line.value();
      } else if (word == "--format") {
        format = line.value();
      } else if (word == "--channels") {
        bank.channels = line.number(2, 65536);
      } else if (word == "--taps") {
        bank.taps = line.number(1, 64);
      } else if (word == "--average") {
        bank.average = line.number(1, 65536);
      } else if (word.starts_with('-') && word != "-") {
        throw std::invalid_argument{"there is no option " + word + "; see --help"};
      } else {
        files.push_back(word);
      }
    }
    if (files.size() != 3)
      throw std::invalid_argument{"name the samples, the spectra and the picture; see --help"};
    if (bank.channels * bank.average > std::size_t{1} << 24U) {
      throw std::invalid_argument{"--channels times --average must be at most 16777216"};
    }
    value_bytes = width_of(format.empty() ? files[0].substr(files[0].rfind('.') + 1) : format);
  }

 private:
  static std::size_t width_of(std::string format) {
    for (char& letter : format)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (format == "cu8") return 1;
    if (format == "cs16") return 2;
    if (format == "cf32" || format == "cfile") return 4;
    throw std::invalid_argument{"'" + format +
                                "' is no format of samples; give --format cu8, cs16 or cf32"};
  }
};

}  // namespace seam::examples::spectra
