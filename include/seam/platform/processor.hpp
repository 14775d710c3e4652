#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Fences, and copies of whole lines that bypass the cache, for x86-64, aarch64 and any other CPU.
//
// Assembly rather than intrinsics: it needs no compiler flag, and <immintrin.h> would cost every
// user more compile time than the rest of this library. A GPU compiler's device pass defines the
// host's processor too, but cannot read its assembly.
#if defined(__GNUC__) && !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__) && \
    !defined(__SYCL_DEVICE_ONLY__)
#define SEAM_DETAIL_ASSEMBLY
#endif

namespace seam::detail {

inline constexpr std::size_t line_bytes = 64;
inline constexpr std::size_t interleaved_pages = 8;
inline constexpr std::size_t interleaved_bytes = interleaved_pages * 4096;

/// The instruction sets of the streaming copies. A CPU that has one has those before it.
#if defined(__aarch64__)
enum class copy_isa : unsigned char { portable, neon };
#else
enum class copy_isa : unsigned char { portable, sse41, avx2, avx512 };
#endif

inline copy_isa best_copy_isa() noexcept;

/// `to` is aligned to a line.
inline void store_lines(std::byte* to, const std::byte* from, std::size_t lines,
                        copy_isa isa) noexcept;

/// `from` is aligned to a line.
inline void load_lines(std::byte* to, const std::byte* from, std::size_t lines,
                       copy_isa isa) noexcept;

/// `store_lines` for `interleaved_bytes`, in any order.
inline void store_pages(std::byte* to, const std::byte* from, copy_isa isa) noexcept;

/// Writes a ragged end.
inline void store_within_line(std::byte* to, const std::byte* from, std::size_t bytes) noexcept;

/// Orders loads and stores of every memory type, the weakly ordered ones included.
inline void full_fence() noexcept;

/// Orders stores of every memory type, the write-combined ones included.
inline void fence_stores() noexcept;

#if defined(SEAM_DETAIL_ASSEMBLY) && defined(__x86_64__)

inline copy_isa best_copy_isa() noexcept {
  static const copy_isa best = [] {
    __builtin_cpu_init();  // A static constructor may get here before the runtime's own has run.
    if (__builtin_cpu_supports("avx512f")) return copy_isa::avx512;
    if (__builtin_cpu_supports("avx2")) return copy_isa::avx2;
    if (__builtin_cpu_supports("sse4.1")) return copy_isa::sse41;
    return copy_isa::portable;
  }();
  return best;
}

// clang-format off
// Instructions are written as {AT&T|Intel}, so that -masm=intel works. No label is 0 or 1, because
// Intel's syntax reads `1b` as a binary number.
#define SEAM_DETAIL_LOAD(op, reg, at) op " {" #at "(%1), %%" #reg "|" #reg ", [%1+" #at "]};"
#define SEAM_DETAIL_STORE(op, reg, at) op " {%%" #reg ", " #at "(%0)|[%0+" #at "], " #reg "};"
#define SEAM_DETAIL_ADVANCE(by) "add {$" #by ", %0|%0, " #by "}; add {$" #by ", %1|%1, " #by "};"
// Copies one line from %1 to %0 in each instruction set, and runs `loop` around that.
#define SEAM_DETAIL_COPY_LINES(loop, load, store)                                                \
  if (isa == copy_isa::avx512) {                                                                 \
    loop(SEAM_DETAIL_LOAD("v" load, zmm0, 0) SEAM_DETAIL_STORE("v" store, zmm0, 0),              \
         "vzeroupper");                                                                          \
    return;                                                                                      \
  }                                                                                              \
  if (isa == copy_isa::avx2) {                                                                   \
    loop(SEAM_DETAIL_LOAD("v" load, ymm0, 0) SEAM_DETAIL_LOAD("v" load, ymm1, 32)                \
         SEAM_DETAIL_STORE("v" store, ymm0, 0) SEAM_DETAIL_STORE("v" store, ymm1, 32),           \
         "vzeroupper");                                                                          \
    return;                                                                                      \
  }                                                                                              \
  if (isa == copy_isa::sse41) {                                                                  \
    loop(SEAM_DETAIL_LOAD(load, xmm0, 0) SEAM_DETAIL_LOAD(load, xmm1, 16)                        \
         SEAM_DETAIL_LOAD(load, xmm2, 32) SEAM_DETAIL_LOAD(load, xmm3, 48)                       \
         SEAM_DETAIL_STORE(store, xmm0, 0) SEAM_DETAIL_STORE(store, xmm1, 16)                    \
         SEAM_DETAIL_STORE(store, xmm2, 32) SEAM_DETAIL_STORE(store, xmm3, 48), "");             \
    return;                                                                                      \
  }
// vzeroupper changes all sixteen registers.
#define SEAM_DETAIL_CLOBBERS                                                                     \
  "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",                \
  "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#define SEAM_DETAIL_IN_ORDER(line, after)                                                        \
  asm volatile("2:;" line SEAM_DETAIL_ADVANCE(64) "dec %2; jnz 2b;" after                        \
               : "+r"(to), "+r"(from), "+r"(lines) : : SEAM_DETAIL_CLOBBERS)
// 32 rounds, each of which copies two lines of every page, and prefetches from the next pages.
#define SEAM_DETAIL_ACROSS_PAGES(line, after)                                                    \
  std::size_t rounds = 32;                                                                       \
  std::size_t left = 0;                                                                          \
  asm volatile("2: mov {%4, %3|%3, %4}; 3:;"                                                     \
               "prefetcht1 {(%1,%5)|[%1+%5]};" line SEAM_DETAIL_ADVANCE(64)                      \
               "prefetcht1 {(%1,%5)|[%1+%5]};" line SEAM_DETAIL_ADVANCE(4032)                    \
               "dec %3; jnz 3b; sub {%6, %0|%0, %6}; sub {%6, %1|%1, %6}; dec %2; jnz 2b;" after \
               : "+&r"(to), "+&r"(from), "+&r"(rounds), "+&r"(left)                              \
               : "r"(interleaved_pages), "r"(interleaved_bytes), "r"(interleaved_bytes - 128)    \
               : SEAM_DETAIL_CLOBBERS)
// clang-format on

inline void store_lines(std::byte* to, const std::byte* from, std::size_t lines,
                        copy_isa isa) noexcept {
  if (lines == 0) return;
  SEAM_DETAIL_COPY_LINES(SEAM_DETAIL_IN_ORDER, "movups", "movntdq")
  std::memcpy(to, from, lines * line_bytes);
}

inline void load_lines(std::byte* to, const std::byte* from, std::size_t lines,
                       copy_isa isa) noexcept {
  if (lines == 0) return;
  SEAM_DETAIL_COPY_LINES(SEAM_DETAIL_IN_ORDER, "movntdqa", "movups")
  std::memcpy(to, from, lines * line_bytes);
}

/// The hardware prefetches within a page only, so reading several pages side by side keeps more
/// loads in flight.
inline void store_pages(std::byte* to, const std::byte* from, copy_isa isa) noexcept {
  SEAM_DETAIL_COPY_LINES(SEAM_DETAIL_ACROSS_PAGES, "movups", "movntdq")
  std::memcpy(to, from, interleaved_bytes);
}

inline void store_within_line(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  std::memcpy(to, from, bytes);
}

inline void full_fence() noexcept { asm volatile("mfence" ::: "memory"); }
inline void fence_stores() noexcept { asm volatile("sfence" ::: "memory"); }

#undef SEAM_DETAIL_LOAD
#undef SEAM_DETAIL_STORE
#undef SEAM_DETAIL_ADVANCE
#undef SEAM_DETAIL_COPY_LINES
#undef SEAM_DETAIL_CLOBBERS
#undef SEAM_DETAIL_IN_ORDER
#undef SEAM_DETAIL_ACROSS_PAGES

#elif defined(SEAM_DETAIL_ASSEMBLY) && defined(__aarch64__)

inline copy_isa best_copy_isa() noexcept { return copy_isa::neon; }

// clang-format off
#define SEAM_DETAIL_COPY_LINES(load, store)                                                      \
  asm volatile("1: " load " q0, q1, [%1]\n" load " q2, q3, [%1, #32]\n"                          \
               store " q0, q1, [%0]\n" store " q2, q3, [%0, #32]\n"                              \
               "add %0, %0, #64\n add %1, %1, #64\n subs %2, %2, #1\n b.ne 1b"                   \
               : "+r"(to), "+r"(from), "+r"(lines) : : "memory", "cc", "v0", "v1", "v2", "v3")
// clang-format on

inline void store_lines(std::byte* to, const std::byte* from, std::size_t lines,
                        copy_isa isa) noexcept {
  if (lines == 0) return;
  if (isa == copy_isa::neon) {
    SEAM_DETAIL_COPY_LINES("ldp", "stnp");
    return;
  }
  std::memcpy(to, from, lines * line_bytes);
}

inline void load_lines(std::byte* to, const std::byte* from, std::size_t lines,
                       copy_isa isa) noexcept {
  if (lines == 0) return;
  if (isa == copy_isa::neon) {
    SEAM_DETAIL_COPY_LINES("ldnp", "stp");
    return;
  }
  std::memcpy(to, from, lines * line_bytes);
}

inline void store_pages(std::byte* to, const std::byte* from, copy_isa isa) noexcept {
  store_lines(to, from, interleaved_bytes / line_bytes, isa);
}

/// A driver may map a GPU as Device memory, where the unaligned stores of `memcpy` are `SIGBUS`.
inline void store_within_line(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  using word [[gnu::may_alias]] = std::uint64_t;
  for (std::size_t at = 0; at < bytes;) {
    if (bytes - at >= sizeof(word) &&
        reinterpret_cast<std::uintptr_t>(to + at) % sizeof(word) == 0) {
      word value = 0;
      std::memcpy(&value, from + at, sizeof value);
      *reinterpret_cast<volatile word*>(to + at) = value;
      at += sizeof value;
    } else {
      static_cast<volatile std::byte*>(to)[at] = from[at];
      ++at;
    }
  }
}

// The standard's fences are `dmb ish`, which orders only what other CPUs see, and not a device.
inline void full_fence() noexcept { asm volatile("dsb sy" ::: "memory"); }
inline void fence_stores() noexcept { asm volatile("dsb st" ::: "memory"); }

#undef SEAM_DETAIL_COPY_LINES

#else

inline copy_isa best_copy_isa() noexcept { return copy_isa::portable; }

inline void store_lines(std::byte* to, const std::byte* from, std::size_t lines,
                        copy_isa /*isa*/) noexcept {
  if (lines != 0) std::memcpy(to, from, lines * line_bytes);
}

inline void load_lines(std::byte* to, const std::byte* from, std::size_t lines,
                       copy_isa isa) noexcept {
  store_lines(to, from, lines, isa);
}

inline void store_pages(std::byte* to, const std::byte* from, copy_isa /*isa*/) noexcept {
  std::memcpy(to, from, interleaved_bytes);
}

inline void store_within_line(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  std::memcpy(to, from, bytes);
}

inline void full_fence() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }
inline void fence_stores() noexcept { full_fence(); }

#endif

}  // namespace seam::detail

#undef SEAM_DETAIL_ASSEMBLY
