#pragma once

#include <cctype>
#include <string>

namespace seam::examples::spectra {

inline std::string lower_case(std::string text) {
  for (char& letter : text) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

}  // namespace seam::examples::spectra
