#pragma once

#include "spectrometer/byte_input.hpp"
#include "spectrometer/sample_layout.hpp"

#include <cstddef>
#include <string_view>

namespace seam::examples::spectra {

/// Reads the header of a WAV, RF64 or Wave64 file. The input stays at its start.
/// @throws std::runtime_error if it is damaged, is compressed or has an odd number of channels.
sample_layout read_wav_header(byte_input& input);

/// How many bytes `is_wav_trailer` needs.
inline constexpr std::size_t wav_trailer_bytes = 4096;

/// Whether the bytes after a WAV's samples are a chunk or a short tag. If not, they are samples
/// that the header does not count, because the recorder was killed or the length passed 4 GiB.
bool is_wav_trailer(std::string_view bytes);

}  // namespace seam::examples::spectra
