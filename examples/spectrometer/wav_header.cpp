// libsndfile parses the header. The samples are then read like raw ones, which lets a pipe be
// interrupted and keeps 16-bit samples small on their way to the device.
#include "spectrometer/wav_header.hpp"

#include <sndfile.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

namespace seam::examples::spectra {
namespace {

/// The first bytes of the input, shown to libsndfile as the start of a very long file.
struct file_start {
  static constexpr sf_count_t length = sf_count_t{1} << 60U;

  std::string_view bytes;
  sf_count_t position = 0;

  static file_start& of(void* self) { return *static_cast<file_start*>(self); }

  static sf_count_t seek(sf_count_t offset, int origin, void* self) {
    const sf_count_t base = origin == SEEK_SET ? 0 : origin == SEEK_CUR ? tell(self) : length;
    // The jump over a Wave64 stream's samples, whose length is the largest number, overflows.
    if (offset < -base) return of(self).position = length;
    return of(self).position = base + std::min(offset, length - base);
  }

  static sf_count_t read(void* into, sf_count_t count, void* self) {
    file_start& file = of(self);
    const auto from = std::min(static_cast<std::size_t>(file.position), file.bytes.size());
    const auto copied = static_cast<sf_count_t>(
        file.bytes.copy(static_cast<char*>(into), static_cast<std::size_t>(count), from));
    file.position += copied;
    return copied;
  }

  static sf_count_t tell(void* self) { return of(self).position; }
  static sf_count_t size(void* /*self*/) { return length; }
};

struct header {
  SF_INFO info{};
  std::size_t bytes = 0;
};

/// Empty if `start` does not hold a whole header.
std::optional<header> parse(std::string_view start) {
  SF_VIRTUAL_IO calls{file_start::size, file_start::seek, file_start::read, nullptr,
                      file_start::tell};
  file_start file{start};
  header found;
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> opened{
      sf_open_virtual(&calls, SFM_READ, &found.info, &file), sf_close};
  if (!opened) return std::nullopt;
  sf_seek(opened.get(), 0, SEEK_SET);  // The file's position is now that of the first sample.
  found.bytes = static_cast<std::size_t>(file.position);
  if (found.bytes >= start.size()) return std::nullopt;
  return found;
}

std::optional<sample_type> type_of(int format) {
  const bool big = (format & SF_FORMAT_ENDMASK) == SF_ENDIAN_BIG;
  switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_U8:
      return {{coding::offset_binary, 1, false}};
    case SF_FORMAT_PCM_16:
      return {{coding::twos_complement, 2, big}};
    case SF_FORMAT_PCM_24:
      return {{coding::twos_complement, 3, big}};
    case SF_FORMAT_PCM_32:
      return {{coding::twos_complement, 4, big}};
    case SF_FORMAT_FLOAT:
      return {{coding::floating_point, 4, big}};
    case SF_FORMAT_DOUBLE:
      return {{coding::floating_point, 8, big}};
    default:
      return std::nullopt;
  }
}

/// The bytes of samples that the header promises. A program that writes to a pipe cannot know them,
/// so it gives 0 or about the largest number that fits; the result is then empty.
std::optional<std::uint64_t> promised_bytes(const header& found, std::string_view start,
                                            std::size_t frame_bytes) {
  std::uint64_t bytes = static_cast<std::uint64_t>(found.info.frames) * frame_bytes;
  const int container = found.info.format & SF_FORMAT_TYPEMASK;
  if (container == SF_FORMAT_W64) {
    // libsndfile takes the chunks after a Wave64 file's samples for samples. The true length is in
    // the eight bytes before them, and includes the 24 bytes of their chunk's header.
    bytes = 0;
    for (std::size_t i = 1; i <= 8; ++i) {
      bytes = bytes << 8U | static_cast<unsigned char>(start.at(found.bytes - i));
    }
    bytes = (bytes - 24) / frame_bytes * frame_bytes;
  }
  const auto is_just_below = [&](std::uint64_t limit) {
    return bytes <= limit && limit - bytes <= 0x10000 + frame_bytes;
  };
  const bool unknown = container == SF_FORMAT_W64 || container == SF_FORMAT_RF64
                           ? bytes >= file_start::length / 2
                           : is_just_below(1ULL << 31U) || bytes > (1ULL << 32U) - 0x10000;
  if (bytes == 0 || unknown) return std::nullopt;
  return bytes;
}

}  // namespace

sample_layout read_wav_header(byte_input& input) {
  const auto failure = [&](const std::string& what) {
    return std::runtime_error{input.name() + ": " + what};
  };
  // A pipe cannot be read twice, so its start is kept, and more is taken until the header is in it.
  std::size_t wanted = 4096;
  std::string_view start = input.peek(wanted);
  std::optional<header> found = parse(start);
  while (!found && start.size() == wanted && wanted < std::size_t{1} << 26U) {
    start = input.peek(wanted *= 4);
    found = parse(start);
  }
  if (!found) {
    throw failure(sf_error(nullptr) == SF_ERR_NO_ERROR
                      ? "it ends before its first sample"
                      : std::string{"its WAV header cannot be read: "} + sf_strerror(nullptr));
  }
  const std::optional<sample_type> type = type_of(found->info.format);
  if (!type) throw failure("its samples are compressed; convert it to a PCM or float WAV");
  const auto channels = static_cast<std::size_t>(found->info.channels);
  if (channels % 2 != 0) {
    throw failure("IQ samples need two channels, and it has " + std::to_string(channels) +
                  "; make a WAV with I on the left and Q on the right");
  }
  sample_layout layout{.type = *type, .signals = channels / 2, .chunks_follow = true};
  layout.segments = {{found->bytes, promised_bytes(*found, start, layout.frame_bytes())}};
  return layout;
}

bool is_wav_trailer(std::string_view bytes) {
  if (bytes.size() < wav_trailer_bytes) return true;
  // Up to seven bytes of padding come before a chunk's name.
  bytes.remove_prefix(std::min<std::size_t>(bytes.find_first_not_of('\0'), 7));
  return bytes.starts_with("ID3") || std::ranges::all_of(bytes.substr(0, 4), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == ' ' || c == '_';
         });
}

}  // namespace seam::examples::spectra
