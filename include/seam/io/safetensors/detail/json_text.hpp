#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <seam/io/safetensors/format_error.hpp>

// JSON as headers and indexes need it.
namespace seam::detail {

/// A name for a message, with its control characters spelled out.
inline std::string in_quotes(const std::string& name) {
  return nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Builds a value from the parser's events. The library's own builder would keep only the last of
/// two equal keys, and spend gigabytes on a text of opening brackets.
class json_builder {
  using json = nlohmann::json;

 public:
  explicit json_builder(json& root) noexcept : next_{&root} {}

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(std::int64_t value) { return put(value); }
  bool number_unsigned(std::uint64_t value) { return put(value); }
  bool number_float(double value, const std::string& /*text*/) { return put(value); }
  bool string(std::string& value) { return put(std::move(value)); }
  static bool binary(json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return begin(json::object()); }
  bool start_array(std::size_t /*size*/) { return begin(json::array()); }
  bool end_object() { return end(); }
  bool end_array() { return end(); }

  bool key(std::string& name) {
    const auto [place, is_new] = open_.back()->get_ref<json::object_t&>().try_emplace(name);
    next_ = &place->second;
    return is_new || refuse_repeat(name);
  }

  /// The library's message has a code before the line and the cause, and a token of any length.
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& cause) {
    const std::string_view message = cause.what();
    return refuse(std::string{message.substr(message.find(' ') + 1, 200)});
  }

  /// Why the parser was stopped.
  [[nodiscard]] const std::string& fault() const noexcept { return fault_; }

  /// Returns false, which stops the parser.
  bool refuse(std::string why) {
    fault_ = std::move(why);
    return false;
  }

  bool refuse_repeat(const std::string& name) {
    return refuse("it has the key " + in_quotes(name) + " twice");
  }

  bool allow_depth(std::size_t depth) {
    return depth <= 64 || refuse("it is nested more than 64 deep");
  }

 private:
  json& place() {
    return !open_.empty() && open_.back()->is_array() ? open_.back()->emplace_back() : *next_;
  }

  bool put(json value) {
    place() = std::move(value);
    return true;
  }

  bool begin(json empty) {
    open_.push_back(&(place() = std::move(empty)));
    return allow_depth(open_.size());
  }

  bool end() {
    open_.pop_back();
    return true;
  }

  std::vector<json*> open_;  // The objects and arrays that have begun and not ended.
  json* next_;               // Where the next value goes, unless it is in an array.
  std::string fault_;
};

/// Gives the parser's events to a `json_builder`, or to a class like it.
/// @throws format_error, which begins with `subject`, if the text is not JSON or is refused.
template <class Events>
void parse_json(std::string_view text, Events& events, const std::string& subject) {
  const auto refusal = [&](const std::string& fault) {
    return format_error{subject + " is not a JSON object: " + fault};
  };
  // The parser takes a zero byte for the end, and would pass over whatever follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw refusal(text.find_first_not_of('\0', zero) == std::string_view::npos
                      ? "it is padded with zero bytes from its byte " + std::to_string(zero) +
                            ", where only spaces are allowed; export or download it again"
                      : "it has a zero byte at its byte " + std::to_string(zero));
  }
  if (!nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &events)) {
    throw refusal(events.fault());
  }
}

}  // namespace seam::detail
