#include "support/command_line.hpp"

#include <CLI/CLI.hpp>

#include <charconv>
#include <cstdio>
#include <stdexcept>

namespace seam::examples {

command_line::command_line(const std::string& program, const std::string& summary,
                           const std::string& details)
    : app_{std::make_unique<CLI::App>(summary, program)} {
  app_->footer(details);
  app_->option_defaults()->take_last();
}

command_line::~command_line() = default;

void command_line::add_flag(const std::string& name, bool& given, const std::string& help) {
  app_->add_flag(name, given, help);
}

void command_line::add(const std::string& name, const std::string& form, const std::string& help,
                       const std::function<void(const std::string&)>& take) {
  app_->add_option_function<std::string>(name, take, help)->type_name(form);
}

void command_line::add_number(const std::string& name, std::size_t& value, std::size_t least,
                              std::size_t most, const std::string& help) {
  add(name, "N", help, [name, &value, least, most](const std::string& text) {
    value = decimal_value(name, text, least, most);
  });
}

bool command_line::parse(int count, char** words) {
  try {
    app_->parse(count, words);
    return true;
  } catch (const CLI::CallForHelp&) {
    std::fputs(app_->help().c_str(), stdout);
    return false;
  } catch (const CLI::ParseError& failure) {
    throw std::invalid_argument{std::string{failure.what()} + "; see --help"};
  }
}

std::size_t decimal_value(std::string_view option, std::string_view text, std::size_t least,
                          std::size_t most) {
  std::size_t value = 0;
  const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (code == std::errc{} && end == text.data() + text.size() && value >= least && value <= most)
    return value;
  const std::string limit = most == SIZE_MAX ? " up" : " to " + std::to_string(most);
  throw std::invalid_argument{std::string{option} + " takes a number from " +
                              std::to_string(least) + limit + ", not '" + std::string{text} + "'"};
}

}  // namespace seam::examples
