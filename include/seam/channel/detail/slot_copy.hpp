#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__CUDACC__) || defined(__HIP__)
#define SEAM_DETAIL_ANYWHERE __attribute__((host)) __attribute__((device))
#else
#define SEAM_DETAIL_ANYWHERE
#endif

// How a kernel copies a message, alone or with the other threads of its block.
namespace seam::detail {

/// The widest load or store of a GPU's thread. Each one may be a packet on the bus.
struct alignas(16) slot_word {
  std::uint64_t low;
  std::uint64_t high;
};

/// Copies the words `first`, `first + step`, ... of a slot to the same places in `message`.
template <class T>
SEAM_DETAIL_ANYWHERE void read_slot(T& message, const std::byte* slot, unsigned first = 0,
                                    unsigned step = 1) noexcept {
  constexpr std::size_t words = sizeof(T) / sizeof(slot_word);
  constexpr std::size_t rest = sizeof(T) % sizeof(slot_word);
  auto* const to =
      static_cast<char*>(__builtin_assume_aligned(__builtin_addressof(message), alignof(T)));
  const auto* const from = reinterpret_cast<const slot_word*>(slot);
  for (std::size_t i = first; i + 1 <= words; i += step) {
    const slot_word word = from[i];
    __builtin_memcpy(to + i * sizeof word, &word, sizeof word);
  }
  if (rest != 0 && first == 0) {
    const slot_word word = from[words];
    __builtin_memcpy(to + words * sizeof word, &word, rest);
  }
}

/// The other direction of `read_slot`.
template <class T>
SEAM_DETAIL_ANYWHERE void write_slot(std::byte* slot, const T& message, unsigned first = 0,
                                     unsigned step = 1) noexcept {
  constexpr std::size_t words = sizeof(T) / sizeof(slot_word);
  constexpr std::size_t rest = sizeof(T) % sizeof(slot_word);
  const auto* const from =
      static_cast<const char*>(__builtin_assume_aligned(__builtin_addressof(message), alignof(T)));
  auto* const to = reinterpret_cast<slot_word*>(slot);
  for (std::size_t i = first; i + 1 <= words; i += step) {
    slot_word word;
    __builtin_memcpy(&word, from + i * sizeof word, sizeof word);
    to[i] = word;
  }
  if (rest != 0 && first == 0) {
    slot_word word{};
    __builtin_memcpy(&word, from + words * sizeof word, rest);
    to[words] = word;
  }
}

}  // namespace seam::detail

#undef SEAM_DETAIL_ANYWHERE
