#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <type_traits>

#include <seam/platform/line_copy.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/detail/convert_value.hpp>

// Converts elements that lie side by side. Neither side need be aligned.
namespace seam::detail {

template <class T>
[[gnu::always_inline]] inline T load_element(const std::byte* from) noexcept {
  if constexpr (std::is_same_v<T, bool>) {
    return *from != std::byte{0};  // A file or a kernel may have left any byte there.
  } else if constexpr (number<T>) {
    T value;
    std::memcpy(&value, from, sizeof(T));
    return value;
  } else {
    std::array<std::byte, sizeof(T)> bytes;
    std::memcpy(bytes.data(), from, sizeof(T));
    return std::bit_cast<T>(bytes);
  }
}

template <class To, class From, class Function>
[[gnu::always_inline]] inline void convert_each(std::byte* to, const std::byte* from,
                                                std::size_t count, const Function& function) {
  for (std::size_t i = 0; i < count; ++i) {
    const From element = load_element<From>(from + i * sizeof(From));
    const To value = convert_value<To>(std::invoke(function, element));
    std::memcpy(to + i * sizeof(To), std::addressof(value), sizeof(To));
  }
}

/// If it `streams`, it writes past the cache, and the caller must fence the stores.
template <class To, class From, class Function>
void convert_run(std::byte* to, const std::byte* from, std::size_t count, const Function& function,
                 bool streams) {
  // Even at -O2, compilers vectorise a loop of fixed length into a local array. A block of a few
  // lines lets its stores overlap with the next one's loads.
  constexpr std::size_t block =
      sizeof(To) > 2 * line_bytes ? 1 : std::max<std::size_t>(16, 2 * line_bytes / sizeof(To));
  constexpr std::size_t page = 4096;  // The hardware does not prefetch across pages.
  const copy_isa isa = best_copy_isa();
  std::size_t done = streams ? head_bytes(to, count * sizeof(To)) / sizeof(To) : 0;
  convert_each<To, From>(to, from, done, function);
  for (; count - done >= block; done += block) {
    const std::byte* const source = from + done * sizeof(From);
    for (std::size_t at = 0; at < block * sizeof(From); at += line_bytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(address_of(source) + page + at), 0, 2);
    }
    alignas(line_bytes) std::byte lines[block * sizeof(To)];
    convert_each<To, From>(lines, source, block, function);
    if (streams) {
      streaming_store_unfenced(to + done * sizeof(To), lines, sizeof lines, isa);
    } else {
      std::memcpy(to + done * sizeof(To), lines, sizeof lines);
    }
  }
  convert_each<To, From>(to + done * sizeof(To), from + done * sizeof(From), count - done,
                         function);
}

/// Converts `count` elements, as `convert_run` does.
using run_converter = void (*)(const void* function, std::byte* to, const std::byte* from,
                               std::size_t count, bool streams);

/// All that a `converting_side` has to know of the two element types.
struct conversion {
  std::size_t stored_bytes = 0;  // Of an element of the inner end.
  std::size_t bytes = 0;         // Of a converted one.
  const void* function = nullptr;
  run_converter read = nullptr;
  run_converter write = nullptr;  // Null if it is only read.
  /// Converts one element, and copies `count` of its bytes from `first`.
  void (*read_part)(const void* function, std::byte* to, const std::byte* from, std::size_t first,
                    std::size_t count) = nullptr;
  bool never_throws = false;

  /// It refers to `function`.
  template <class To, class From, bool Writes, class Function>
  static conversion of(const Function& function) noexcept {
    using result = std::remove_cvref_t<std::invoke_result_t<const Function&, const From&>>;
    conversion made{sizeof(From), sizeof(To), std::addressof(function), run<To, From, Function>};
    made.read_part = part<To, From, Function>;
    made.never_throws = std::is_nothrow_invocable_v<const Function&, const From&> &&
                        converts_without_throwing<To, result>();
    if constexpr (Writes) {
      made.write = run<From, To, Function>;
      made.never_throws = made.never_throws && converts_without_throwing<From, To>();
    }
    return made;
  }

 private:
  template <class To, class From, class Function>
  static void run(const void* function, std::byte* to, const std::byte* from, std::size_t count,
                  bool streams) {
    convert_run<To, From>(to, from, count, *static_cast<const Function*>(function), streams);
  }

  template <class To, class From, class Function>
  static void part(const void* function, std::byte* to, const std::byte* from, std::size_t first,
                   std::size_t count) {
    std::byte whole[sizeof(To)];
    convert_each<To, From>(whole, from, 1, *static_cast<const Function*>(function));
    std::memcpy(to, whole + first, count);
  }
};

}  // namespace seam::detail
