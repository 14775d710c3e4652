#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace CLI {
class App;
}

namespace seam::examples {

/// An example's command line, which CLI11 parses. CLI11 takes longer to compile than most of the
/// examples, so only command_line.cpp includes it.
///
/// A name that starts with `--` is an option, of which the last one given counts. Any other name
/// is a positional argument. The variables must live until `parse` has returned.
class command_line {
 public:
  /// `--help` prints `summary` above the options, and `details` below them.
  command_line(const std::string& program, const std::string& summary,
               const std::string& details = "");
  command_line(const command_line&) = delete;
  command_line& operator=(const command_line&) = delete;
  ~command_line();

  void add_flag(const std::string& name, bool& given, const std::string& help);

  /// `form` stands for the value in the help, as NAME does in `--backend NAME`. `take` is called
  /// with the value, and throws if it is bad.
  void add(const std::string& name, const std::string& form, const std::string& help,
           const std::function<void(const std::string&)>& take);

  void add_number(const std::string& name, std::size_t& value, std::size_t least, std::size_t most,
                  const std::string& help);

  /// False if it has printed the help, and the program has nothing more to do.
  /// @throws std::invalid_argument, and what a `take` throws.
  [[nodiscard]] bool parse(int count, char** words);

 private:
  std::unique_ptr<CLI::App> app_;
};

/// `text` as a decimal number. CLI11's own conversion would read 010 as 8, and -1 as SIZE_MAX.
/// @throws std::invalid_argument, which names `option`, unless it is a number in that range.
std::size_t decimal_value(std::string_view option, std::string_view text, std::size_t least,
                          std::size_t most = SIZE_MAX);

}  // namespace seam::examples
