#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <seam/platform/anywhere.inc>

// How a kernel copies a message, alone or with the other threads of its block.
namespace seam::detail {

/// The widest load or store of a GPU's thread. Each one may be a packet on the bus.
struct alignas(16) slot_word {
  std::uint64_t low;
  std::uint64_t high;
};

/// As many bytes of a `T`. The type tells the compiler their alignment, because after
/// `__builtin_assume_aligned` nvcc no longer keeps a message in registers.
template <class T>
struct __attribute__((may_alias)) message_word {
  using unit = std::conditional_t<alignof(T) >= 4, std::uint32_t, std::byte>;
  alignas(alignof(T) < 16 ? alignof(T) : 16) unit units[16 / sizeof(unit)];
};

/// Copies the words `first`, `first + step`, ... of a slot to the same places in `message`.
template <class T>
SEAM_DETAIL_ANYWHERE void read_slot(T& message, const std::byte* slot, unsigned first = 0,
                                    unsigned step = 1) noexcept {
  constexpr std::size_t words = sizeof(T) / sizeof(slot_word);
  constexpr std::size_t rest = sizeof(T) % sizeof(slot_word);
  auto* const to = reinterpret_cast<message_word<T>*>(__builtin_addressof(message));
  const auto* const from = reinterpret_cast<const slot_word*>(slot);
  for (std::size_t i = first; i + 1 <= words; i += step) {
    const slot_word word = from[i];
    to[i] = __builtin_bit_cast(message_word<T>, word);
  }
  if (rest != 0 && first == 0) {
    const slot_word word = from[words];
    __builtin_memcpy(to + words, &word, rest);
  }
}

/// The other direction of `read_slot`.
template <class T>
SEAM_DETAIL_ANYWHERE void write_slot(std::byte* slot, const T& message, unsigned first = 0,
                                     unsigned step = 1) noexcept {
  constexpr std::size_t words = sizeof(T) / sizeof(slot_word);
  constexpr std::size_t rest = sizeof(T) % sizeof(slot_word);
  const auto* const from = reinterpret_cast<const message_word<T>*>(__builtin_addressof(message));
  auto* const to = reinterpret_cast<slot_word*>(slot);
  for (std::size_t i = first; i + 1 <= words; i += step) {
    const message_word<T> word = from[i];
    to[i] = __builtin_bit_cast(slot_word, word);
  }
  if (rest != 0 && first == 0) {
    slot_word word{};
    __builtin_memcpy(&word, from + words, rest);
    to[words] = word;
  }
}

}  // namespace seam::detail

#undef SEAM_DETAIL_ANYWHERE
