#include "cuda/scattered/cpu_loops.hpp"

#include <algorithm>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "cuda/streaming/stores.hpp"

namespace seam::bench {
namespace {

word* block_at(block_side side, std::size_t block, std::size_t length) {
  return side.words + (side.ids == nullptr ? block : side.ids[block]) * length;
}

#if defined(__x86_64__)

constexpr std::size_t line_words = 64 / sizeof(word);
constexpr std::size_t page_words = 4096 / sizeof(word);
constexpr std::size_t page_doubles = 4096 / sizeof(double);

/// Each function writes one cache line.
struct avx2 {
  [[gnu::target("avx2")]] static void copy(const word* from, word* to) {
    for (const int half : {0, 8}) {
      _mm256_stream_si256(reinterpret_cast<__m256i*>(to + half),
                          _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + half)));
    }
  }

  [[gnu::target("avx2")]] static void narrow(const double* from, float* to) {
    for (const int half : {0, 8}) {
      _mm256_stream_ps(to + half, _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(from + half + 4)),
                                                  _mm256_cvtpd_ps(_mm256_loadu_pd(from + half))));
    }
  }
};

struct avx512 {
  [[gnu::target("avx512f")]] static void copy(const word* from, word* to) {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to), _mm512_loadu_si512(from));
  }

  // With a full mask this is the plain conversion, for which g++ 12 gives a false warning.
  [[gnu::target("avx512f")]] static void narrow(const double* from, float* to) {
    _mm256_stream_ps(to, _mm512_maskz_cvtpd_ps(0xFF, _mm512_loadu_pd(from)));
    _mm256_stream_ps(to + 8, _mm512_maskz_cvtpd_ps(0xFF, _mm512_loadu_pd(from + 8)));
  }
};

template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(const Loop& loop) {
  loop(avx2{});
}

template <class Loop>
[[gnu::target("avx512f"), gnu::flatten]] void with_avx512(const Loop& loop) {
  loop(avx512{});
}

/// Calls `loop` with the widest of the two that the CPU has, and then fences its stores.
template <class Loop>
bool with_vectors(const Loop& loop) {
  if (!__builtin_cpu_supports("avx2")) return false;
  __builtin_cpu_supports("avx512f") ? with_avx512(loop) : with_avx2(loop);
  _mm_sfence();
  return true;
}

#endif

}  // namespace

void stream_blocks(block_side from, block_side to, std::size_t count, std::size_t length,
                   tuning style) {
#if defined(__x86_64__)
  const std::size_t ahead =
      style == tuning::tuned ? std::max(std::size_t{2}, page_words / length) : 2;
  const auto loop = [=](auto vectors) {
    for (std::size_t block = 0; block < count; ++block) {
      const word* const source = block_at(from, block, length);
      const word* const later = block_at(from, std::min(block + ahead, count - 1), length);
      word* const target = block_at(to, block, length);
      for (std::size_t at = 0; at < length; at += line_words) {
        _mm_prefetch(reinterpret_cast<const char*>(later + at), _MM_HINT_T1);
        vectors.copy(source + at, target + at);
      }
    }
  };
  const bool side_by_side = style == tuning::tuned && length >= 8 * page_words;
  if (!side_by_side && with_vectors(loop)) return;
#endif
  const auto store = style == tuning::tuned ? store_interleaved : store_in_order;
  for (std::size_t block = 0; block < count; ++block) {
    store(block_at(to, block, length), block_at(from, block, length), length * sizeof(word));
  }
}

void stream_narrowed(const double* from, float* to, std::size_t count,
                     [[maybe_unused]] tuning style) {
#if defined(__x86_64__)
  const std::size_t group = (style == tuning::tuned ? 8 : 1) * page_doubles;
  const auto loop = [=](auto vectors) {
    for (std::size_t done = 0; done < count; done += group) {
      // Each line asks for its counterpart in the next group of pages, if there is one.
      const double* const later = done + group < count ? from + group : from;
      for (std::size_t column = done; column < done + page_doubles; column += line_words) {
        for (std::size_t at = column; at < done + group; at += page_doubles) {
          _mm_prefetch(reinterpret_cast<const char*>(later + at), _MM_HINT_T1);
          _mm_prefetch(reinterpret_cast<const char*>(later + at + 8), _MM_HINT_T1);
          vectors.narrow(from + at, to + at);
        }
      }
    }
  };
  if (with_vectors(loop)) return;
#endif
  std::transform(from, from + count, to, [](double value) { return static_cast<float>(value); });
}

}  // namespace seam::bench
