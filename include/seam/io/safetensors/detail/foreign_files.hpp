#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <seam/io/safetensors/detail/json_text.hpp>

// Names the things that people have in place of their weights.
namespace seam::detail {

/// How much of a file's start the functions here look at.
inline constexpr std::size_t telling_bytes = 256;

/// Without a byte order mark and white space at the start.
inline std::string_view start_of_text(std::string_view start) noexcept {
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  return start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
}

/// What a file that starts so is, and what to do about it. It is empty for JSON, and if unknown.
inline std::string foreign_file(std::string_view start) {
  using namespace std::string_view_literals;
  constexpr auto pickle = "a Python pickle, as torch.save writes; convert it to safetensors";
  constexpr auto packed = "a compressed archive; unpack it first";
  constexpr auto utf16 = "text in UTF-16; an index must be saved as UTF-8";
  constexpr std::pair<std::string_view, const char*> signatures[]{
      {"PK\3\4", "a zip archive, as PyTorch's torch.save writes; convert it to safetensors"},
      {"\x80\2", pickle},
      {"\x80\3", pickle},
      {"\x80\4", pickle},
      {"\x80\5", pickle},
      {"GGUF", "a GGUF file; get the model's safetensors files instead"},
      {"\x93NUMPY", "a NumPy .npy file; read it as one"},
      {"\x89HDF", "an HDF5 file, as Keras writes; convert it to safetensors"},
      {"\x1F\x8B", packed},
      {"\x28\xB5\x2F\xFD", packed},
      {"\xFD\x37zXZ", packed},
      {"\xFF\xFE", utf16},
      {"\xFE\xFF", utf16},
      {"\0\0\0\0\0\0\0\0\0"sv,
       "all zeros at its start, as an incomplete download is; fetch it again"},
  };
  if (start.empty()) return "empty, as after a failed download; fetch it again";
  for (const auto& [signature, what] : signatures) {
    if (start.starts_with(signature)) return what;
  }
  const std::string_view text = start_of_text(start);
  const auto is_binary = [](unsigned char each) {
    return each < '\t' || (each > '\r' && each < ' ') || each > 0xF4;  // UTF-8 has none.
  };
  if (std::ranges::any_of(text, is_binary) || text.starts_with('{')) return {};
  if (text.starts_with("version https://git-lfs")) {
    return "a git-lfs pointer, and not the file that it points to; run `git lfs pull`";
  }
  if (text.starts_with('<')) {
    return "a web page in HTML or XML, such as a sign-in or an error page; download the file "
           "itself";
  }
  const std::size_t line = std::min<std::size_t>(text.find_first_of("\r\n"), 60);
  return "text, which begins " + in_quotes(std::string{text.substr(0, line)});
}

}  // namespace seam::detail
