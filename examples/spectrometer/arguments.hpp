#pragma once

#include "spectrometer/filter_bank.hpp"
#include "spectrometer/lower_case.hpp"
#include "spectrometer/sample_type.hpp"
#include "support/command_line.hpp"

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace seam::examples::spectra {

struct arguments {
  std::vector<std::string> files;
  std::string backend;
  std::string format;  ///< In lower case; empty if none was given.
  std::optional<std::size_t> signal;
  settings bank;
  bool help = false;

  /// @throws std::invalid_argument
  arguments(int count, char** words) {
    for (command_line line{count, words}; line.next();) {
      const std::string& word = line.word();
      if (word == "--help" || word == "-h") {
        help = true;
        return;
      }
      if (word == "--backend") {
        backend = line.value();
      } else if (word == "--format") {
        format = lower_case(std::string{line.value()});
      } else if (word == "--signal") {
        signal = line.number(1);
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
    if (!format.empty() && format != "wav" && !sample_type::named(format)) {
      throw std::invalid_argument{
          "'" + format + "' is no format of samples; give --format cu8, cs8, cs16, cf32 or wav"};
    }
  }
};

}  // namespace seam::examples::spectra
