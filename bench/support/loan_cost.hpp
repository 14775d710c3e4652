#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <seam/seam.hpp>

#include "support/noise.hpp"
#include "support/passes.hpp"

namespace seam::bench {

/// So a pass's milliseconds are a loan's nanoseconds.
inline constexpr std::size_t loans_a_pass = 1'000'000;
inline constexpr std::size_t loaned_words = 64;

/// Lends `count` small buffers in a cycle, and launches nothing. Each holds its own index.
template <backend B>
passes cyclic_loans(const B& memory, std::size_t count) {
  const auto all = std::make_shared<std::vector<buffer<word, B>>>();
  for (std::size_t i = 0; i < count; ++i) {
    fill(all->emplace_back(loaned_words, memory), static_cast<word>(i));
  }
  return {.run =
              [=] {
                for (std::size_t done = 0; done < loans_a_pass; done += count) {
                  for (const auto& each : *all) {
                    benchmark::DoNotOptimize(lend(each, read_only).data());
                  }
                }
              },
          .correct =
              [=] {
                std::vector<word> found(loaned_words);
                for (std::size_t i = 0; i < count; ++i) {
                  copy(lend((*all)[i], read_only), found);
                  if (found.front() != i || found.back() != i) return false;
                }
                return true;
              }};
}

}  // namespace seam::bench
