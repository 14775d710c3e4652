#pragma once

#include "support/number_option.hpp"

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace seam::examples {

/// Walks through the arguments of `main`.
class command_line {
 public:
  command_line(int count, char** words) noexcept : count_{count}, words_{words} {}

  /// Moves to the next option or file name; false if there is none.
  bool next() {
    if (++at_ >= count_) return false;
    word_ = words_[at_];
    return true;
  }

  [[nodiscard]] const std::string& word() const noexcept { return word_; }

  /// Takes the argument after the option. @throws std::invalid_argument if there is none.
  std::string_view value() {
    if (++at_ >= count_) throw std::invalid_argument{word_ + " needs a value; see --help"};
    return words_[at_];
  }

  /// The same as a `number_option`.
  std::size_t number(std::size_t least, std::size_t most = SIZE_MAX) {
    return number_option(word_, value(), least, most);
  }

 private:
  int count_;
  char** words_;
  int at_ = 0;
  std::string word_;
};

}  // namespace seam::examples
