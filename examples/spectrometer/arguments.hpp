#pragma once

#include "spectrometer/filter_bank.hpp"
#include "spectrometer/lower_case.hpp"
#include "spectrometer/sample_type.hpp"
#include "support/command_line.hpp"
#include "support/portable/run.hpp"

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

  /// False if only the help was asked for. @throws std::invalid_argument
  [[nodiscard]] bool parse(int count, char** words) {
    command_line line{"spectrometer", "Runs a polyphase filter bank over IQ samples.",
                      "All three files must be named.\n"
                      "Ctrl-C, SIGTERM and SIGHUP end the run and keep what is done."};
    const auto add_file = [this](const std::string& name) { files.push_back(name); };
    line.add("SAMPLES", "FILE",
             "a raw file, a WAV with I and Q as its channels, either file of\n"
             "a SigMF recording, or - for standard input",
             add_file);
    line.add("SPECTRA", "FILE",
             "gets rows of float32 powers, lowest frequency first; a\n"
             "full-scale tone has 1. It grows during the run if the samples\n"
             "come from a pipe; - is standard output",
             add_file);
    line.add("PICTURE", "FILE", "gets the waterfall, as a PGM image", add_file);
    line.add("--format", "NAME",
             "cu8, cs8, cs16 or cf32, little-endian; wav; or a SigMF type\n"
             "such as ci16_be; default: from the file's extension, header\n"
             "or metadata",
             [this](const std::string& name) { format = lower_case(name); });
    line.add("--signal", "N", "which signal of a recording that has several, from 1",
             [this](const std::string& text) { signal = decimal_value("--signal", text, 1); });
    line.add_number("--channels", bank.channels, 2, 65536,
                    "default 1024; a large prime factor is slow except on CUDA");
    line.add_number("--taps", bank.taps, 1, 64, "default 4");
    line.add_number("--average", bank.average, 1, 65536, "the frames in each spectrum; default 16");
    add_backend_option(line, backend);
    if (!line.parse(count, words)) return false;

    if (files.size() != 3)
      throw std::invalid_argument{"name the samples, the spectra and the picture; see --help"};
    if (bank.channels * bank.average > std::size_t{1} << 24U) {
      throw std::invalid_argument{"--channels times --average must be at most 16777216"};
    }
    if (!format.empty() && format != "wav" && !sample_type::named(format)) {
      throw std::invalid_argument{
          "'" + format + "' is no format of samples; give --format cu8, cs8, cs16, cf32 or wav"};
    }
    return true;
  }
};

}  // namespace seam::examples::spectra
