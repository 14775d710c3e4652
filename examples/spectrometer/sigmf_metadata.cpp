#include "spectrometer/sigmf_metadata.hpp"

#include "spectrometer/lower_case.hpp"
#include "support/input_file.hpp"
#include "support/quoted_word.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <vector>

namespace seam::examples::spectra {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

bool is_there(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

/// `base` with that extension. The extension is in capitals if only such a file exists.
fs::path with_extension(const fs::path& base, const char* lower, const char* upper) {
  const std::string usual = base.string() + lower;
  return !is_there(usual) && is_there(base.string() + upper) ? base.string() + upper : usual;
}

/// A member of an object, or `absent` if there is none. Both must be of one JSON type.
json member(const json& object, const char* key, const json& absent) {
  const auto found = object.find(key);
  if (found == object.end()) return absent;
  if (found->type() == absent.type()) return *found;
  throw std::invalid_argument{std::string{key} + " must be of type " + absent.type_name() +
                              ", not " + found->type_name()};
}

std::string text(const json& object, const char* key) {
  return member(object, key, "").get<std::string>();
}

/// A member that counts something, or `least` if there is none.
std::uint64_t count(const json& object, const char* key, std::uint64_t least = 0,
                    std::uint64_t most = INT64_MAX) {
  const auto found = object.find(key);
  if (found == object.end()) return least;
  // Some programs write every number with a decimal point.
  const double value = found->is_number() ? found->get<double>() : -1;
  if (value >= static_cast<double>(least) && value <= static_cast<double>(most) &&
      value == std::floor(value)) {
    return found->get<std::uint64_t>();
  }
  throw std::invalid_argument{std::string{key} + " must be a whole number from " +
                              std::to_string(least) + " to " + std::to_string(most)};
}

sample_type type_of(const std::string& datatype) {
  if (datatype.empty()) throw std::invalid_argument{"core:datatype is missing from \"global\""};
  if (const auto type = sample_type::of_datatype(datatype)) return *type;
  throw std::invalid_argument{"core:datatype is " + quoted_word(datatype) +
                              (datatype.starts_with('r')
                                   ? "; those samples are real, and this program needs IQ samples"
                                   : "; it must be cu8 or ci8, or one of cu16, ci16, cu32, ci32, "
                                     "cf32 and cf64 with _le or _be after it")};
}

/// A required extension might change how samples are stored. SigMF's own extensions do not.
void check_extensions(const json& global) {
  constexpr std::string_view harmless[] = {
      "adsb", "antenna", "capture_details", "signal", "spatial", "traceability", "wifi"};
  for (const json& extension : member(global, "core:extensions", json::array())) {
    const std::string name = text(extension, "name");
    if (member(extension, "optional", true) == false && std::ranges::count(harmless, name) == 0) {
      throw std::invalid_argument{"it requires the extension " + quoted_word(name) +
                                  "; mark that optional if it leaves the samples as they are"};
    }
  }
}

/// A new segment begins at each capture that has a header.
std::vector<segment> segments_of(const json& captures, std::uint64_t offset,
                                 std::size_t frame_bytes) {
  std::vector<segment> segments{segment{}};
  // Recorders differ on whether sample_start includes core:offset. The first capture shows it.
  if (!captures.empty() && count(captures.front(), "core:sample_start") < offset) offset = 0;
  std::uint64_t segment_start = offset;
  for (const json& capture : captures) {
    if (!capture.is_object()) throw std::invalid_argument{"each capture must be an object"};
    const std::uint64_t header_bytes = count(capture, "core:header_bytes");
    if (header_bytes == 0) continue;
    const std::uint64_t start = count(capture, "core:sample_start");
    if (start < segment_start || start - segment_start > INT64_MAX / frame_bytes) {
      throw std::invalid_argument{"core:sample_start " + std::to_string(start) +
                                  " is out of order or too large; sort the captures by it"};
    }
    segments.back().bytes = (start - segment_start) * frame_bytes;
    segments.push_back({header_bytes});
    segment_start = start;
  }
  return segments;
}

/// Ends the last segment that many bytes before the end of the dataset.
void leave_out_trailer(sigmf_metadata& metadata, std::uint64_t trailing_bytes) {
  std::uint64_t left = fs::file_size(metadata.dataset);
  const auto take = [&](std::uint64_t bytes) {
    if (bytes > left) {
      throw std::invalid_argument{"it describes more bytes than " + metadata.dataset.string() +
                                  " has; that is cut short"};
    }
    left -= bytes;
  };
  take(trailing_bytes);
  for (const segment& each : metadata.layout.segments) {
    take(each.header_bytes);
    take(each.bytes.value_or(0));
  }
  metadata.layout.segments.back().bytes = left;
}

/// Empty if `wanted` is given and the metadata describes another file.
std::optional<sigmf_metadata> read(const fs::path& file, const fs::path& wanted = {}) {
  const input_file contents{file.string()};
  try {
    const json all = json::parse(contents.text());
    const json global = member(all, "global", json::object());
    const fs::path named = text(global, "core:dataset");
    const fs::path dataset = named.empty() ? with_extension(fs::path{file}.replace_extension(),
                                                            ".sigmf-data", ".SIGMF-DATA")
                                           : file.parent_path() / named;
    std::error_code missing;
    if (!wanted.empty() && !fs::equivalent(wanted, dataset, missing)) return std::nullopt;
    if (!is_there(dataset)) {
      throw std::invalid_argument{"its samples are missing; put them in " + dataset.string()};
    }
    check_extensions(global);
    sigmf_metadata metadata{file, dataset, text(global, "core:datatype"), {}};
    sample_layout& layout = metadata.layout;
    layout.type = type_of(metadata.datatype);
    layout.signals = count(global, "core:num_channels", 1, 65536);
    layout.segments = segments_of(member(all, "captures", json::array()),
                                  count(global, "core:offset"), layout.frame_bytes());
    if (const auto bytes = count(global, "core:trailing_bytes")) leave_out_trailer(metadata, bytes);
    return metadata;
  } catch (const json::exception& failure) {
    throw std::runtime_error{file.string() +
                             ": SigMF metadata must be JSON in UTF-8: " + failure.what()};
  } catch (const std::invalid_argument& failure) {
    throw std::runtime_error{file.string() + ": " + failure.what()};
  }
}

}  // namespace

std::optional<sigmf_metadata> find_sigmf_metadata(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  if (extension == ".sigmf-meta") return read(path);
  const bool exists = is_there(path);
  const std::string name = lower_case(path.filename().string());
  for (const char* archive : {".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"}) {
    if (exists && name.ends_with(archive)) {
      throw std::runtime_error{path.string() +
                               ": is a SigMF archive; unpack it, and name its .sigmf-meta file"};
    }
  }
  if (extension == ".sigmf-collection") {
    throw std::runtime_error{path.string() +
                             ": is a SigMF collection; name one of its .sigmf-meta files"};
  }
  const fs::path file = with_extension(exists ? fs::path{path}.replace_extension() : path,
                                       ".sigmf-meta", ".SIGMF-META");
  if (!is_there(file)) return std::nullopt;
  return read(file, exists ? path : fs::path{});
}

}  // namespace seam::examples::spectra
