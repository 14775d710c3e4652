#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

// Raw samples have no signature, so a file that has one is something else. Each signature here is
// long enough that samples do not begin with it by chance.
namespace seam::examples::spectra {

/// How much of an input's start the functions here need.
inline constexpr std::size_t signature_bytes = 512;

constexpr bool is_wav(std::string_view start) {
  return start.starts_with("RIFF") || start.starts_with("RIFX") || start.starts_with("RF64") ||
         start.starts_with("riff\x2e\x91\xcf\x11");
}

/// What the input is and what to do about that, as words that follow "it is"; empty if unknown.
constexpr std::string_view container_of(std::string_view start) {
  struct signature {
    std::string_view bytes;
    std::string_view meaning;
    std::size_t offset = 0;
  };
  constexpr signature signatures[] = {
      {"\x1f\x8b\x08", "compressed with gzip; pipe it through gzip -dc"},
      {"1AY&SY", "compressed with bzip2; pipe it through bzip2 -dc", 4},
      {"\xfd\x37zXZ", "compressed with xz; pipe it through xz -dc"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through zstd -dc"},
      {"\x04\x22\x4d\x18", "compressed with lz4; pipe it through lz4 -dc"},
      {"PK\x03\x04", "a ZIP archive; unpack it"},
      {"7z\xbc\xaf", "a 7-Zip archive; unpack it"},
      {"Rar!", "a RAR archive; unpack it"},
      {"ustar", "a tar or SigMF archive; unpack it", 257},
      {"\x93NUMPY", "a NumPy file; save the array with astype('complex64').tofile(name)"},
      {"MATLAB ", "a MATLAB file; export its samples as raw cf32"},
      {"\x89HDF", "an HDF5 file; export its samples as raw cf32"},
      {"SIMPLE  =", "a FITS file; export its samples as raw cf32"},
      {"BLUEEEEI", "a MIDAS Blue file; export its samples as raw cf32"},
      {"BLUEIEEE", "a MIDAS Blue file; export its samples as raw cf32"},
      {"ZIQ_", "a SatDump ZIQ file; export its samples as raw cf32"},
      {"\xd4\xc3\xb2\xa1", "a packet capture; export its samples as raw cf32"},
      {"\x4d\x3c\xb2\xa1", "a packet capture; export its samples as raw cf32"},
      {"\n\r\r\n", "a packet capture; export its samples as raw cf32"},
      {"fLaC", "a FLAC file; pipe it through flac -dc"},
      {"OggS", "an Ogg file; convert it to WAV"},
      {"FORM", "an AIFF file; convert it to WAV"},
      {".snd", "an AU file; convert it to WAV"},
      {"caff", "a CAF file; convert it to WAV"},
      {"BW64", "a BW64 file; convert it to RF64"},
      {"wvpk", "a WavPack file; convert it to WAV"},
      {"NIST_1A", "a NIST SPHERE file; convert it to WAV"},
      {"Creative Voice", "a VOC file; convert it to WAV"},
      {"2BIT", "an AVR file; convert it to WAV"},
      {" paf", "a PAF file; convert it to WAV"},
      {"fap ", "a PAF file; convert it to WAV"},
      {"PVF1\n", "a PVF file; convert it to WAV"},
      {"\x1a\x45\xdf\xa3", "a Matroska file; convert it to WAV"},
      {"ID3\x03", "an MP3 file; convert it to WAV"},
      {"ID3\x04", "an MP3 file; convert it to WAV"},
      {"ftyp", "an MP4 file; convert it to WAV", 4},
      {"HEADER_START", "a SIGPROC file, which holds spectra; name a file of IQ samples", 4},
      {"P5\n", "a PGM image; name the samples first"},
      {"\x89PNG", "a PNG image; name the samples first"},
  };
  if (is_wav(start)) return "a WAV file, not raw samples; give --format wav";
  for (const auto& [bytes, meaning, offset] : signatures) {
    if (start.substr(std::min(offset, start.size())).starts_with(bytes)) return meaning;
  }
  // Loud samples can all be printable too, but then none is as small as a line feed.
  const auto is_text = [](char c) {
    return (c >= ' ' && c <= '~') || c == '\t' || c == '\r' || c == '\n';
  };
  if (std::ranges::all_of(start, is_text) && start.find('\n') != std::string_view::npos &&
      start.find_first_of("0123456789") != std::string_view::npos) {
    return "text; name a binary file of samples, or a .sigmf-meta file";
  }
  return {};
}

}  // namespace seam::examples::spectra
