#pragma once

#include "spectrometer/byte_input.hpp"
#include "spectrometer/containers.hpp"
#include "spectrometer/lower_case.hpp"
#include "spectrometer/sample_reader.hpp"
#include "spectrometer/sigmf_metadata.hpp"
#include "spectrometer/wav_header.hpp"

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace seam::examples::spectra {

/// The input that the user named: raw samples, a WAV file or a SigMF recording.
class recording {
 public:
  /// Opens it, and reads no sample yet. @throws std::runtime_error
  explicit recording(const std::string& path)
      : sigmf_{path == "-" ? std::nullopt : find_sigmf_metadata(path)},
        input_{sigmf_ ? sigmf_->dataset.string() : path} {}

  [[nodiscard]] const byte_input& input() const { return input_; }
  [[nodiscard]] const std::optional<sigmf_metadata>& sigmf() const { return sigmf_; }

  /// Finds out how the samples are stored, which waits for a pipe's first bytes. `format` may be
  /// empty, and `signal` counts from 1. @throws std::runtime_error
  sample_reader samples(const std::string& format, std::optional<std::size_t> signal) {
    sample_layout layout = sigmf_ ? sigmf_layout(format) : layout_of_contents(format);
    if (signal ? *signal > layout.signals : layout.signals > 1) {
      const std::string most = std::to_string(layout.signals);
      refuse(layout.signals == 1 ? "it has one signal; leave out --signal"
                                 : "it has " + most + " signals; give --signal 1 to " + most);
    }
    return {input_, std::move(layout), signal.value_or(1) - 1};
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    throw std::runtime_error{input_.name() + ": " + why};
  }

  void refuse_containers() {
    const std::string_view container = container_of(input_.peek(signature_bytes));
    if (!container.empty()) refuse("it is " + std::string{container});
  }

  sample_layout sigmf_layout(const std::string& format) {
    if (!format.empty() && sample_type::named(format) != sigmf_->layout.type) {
      refuse(sigmf_->file.string() + " says that it is " + sigmf_->datatype +
             "; leave out --format");
    }
    // With a header, the metadata may well describe the samples inside some other kind of file.
    if (sigmf_->layout.segments.size() == 1) {
      if (is_wav(input_.peek(signature_bytes))) return read_wav_header(input_);
      refuse_containers();
    }
    return sigmf_->layout;
  }

  sample_layout layout_of_contents(const std::string& format) {
    const std::string extension = lower_case(input_.name().substr(input_.name().rfind('.') + 1));
    const std::string& claimed = format.empty() ? extension : format;
    const std::optional<sample_type> raw = sample_type::named(claimed);
    if (!raw && is_wav(input_.peek(signature_bytes))) return read_wav_header(input_);
    refuse_containers();
    if (raw) return {.type = *raw};
    refuse(std::string{claimed == "wav"          ? "it has no WAV header"
                       : claimed == "sigmf-data" ? "its .sigmf-meta file is missing"
                                                 : "its format is not known"} +
           "; for raw samples, give --format cu8, cs8, cs16 or cf32");
  }

  std::optional<sigmf_metadata> sigmf_;
  byte_input input_;
};

}  // namespace seam::examples::spectra
