#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <seam/seam.hpp>

#include "support/block_move.hpp"
#include "support/passes.hpp"
#include "support/stream_data.hpp"

/// Rows that move blocks between random places in 2 GiB on the host and in 512 MiB on the device.
namespace seam::bench {

inline constexpr std::size_t store_words = (std::size_t{2} << 30U) / sizeof(word);
inline constexpr std::size_t cache_words = (std::size_t{512} << 20U) / sizeof(word);
inline constexpr std::size_t block_sizes[]{256, 2 << 10, 32 << 10, 256 << 10};

/// Ordinary memory that starts on a page, and lasts as long as the program.
inline std::span<word> lasting_words(std::size_t count) {
  void* const memory = std::aligned_alloc(4096, count * sizeof(word));
  if (memory == nullptr) throw std::bad_alloc{};
  return {static_cast<word*>(memory), count};
}

inline std::span<word> with_noise(std::span<word> words, word addend = 0) {
  all_of_indices(words.size(), [to = words.data(), addend](std::size_t i) {
    to[i] = noise(i) + addend;
    return true;
  });
  return words;
}

/// Gives a host array of `store_words`, which holds the noise between passes.
using store_source = std::span<word> (*)();

inline std::span<word> pageable_store() {
  static const std::span<word> store = with_noise(lasting_words(store_words));
  return store;
}

/// Where a device array of `cache_words` is filled and checked.
inline std::span<word> cache_mirror() {
  static const std::span<word> mirror = lasting_words(cache_words);
  return mirror;
}

/// What one pass of a row moves.
struct block_work {
  [[nodiscard]] std::size_t bytes() const { return count * block_bytes; }

  std::string name;
  direction way;
  store_source store;
  std::size_t block_bytes;
  std::size_t count;
  std::size_t calls = 1;  ///< The blocks are shared among so many moves, one after the other.
};

/// A name such as `blocks_up_2KiB_pageable`, and 256 MiB of blocks, but no more than 262,144.
inline block_work bulk_work(direction way, std::size_t block_bytes, const std::string& memory,
                            store_source store) {
  const std::string size = block_bytes < 1024 ? std::to_string(block_bytes) + "B"
                                              : std::to_string(block_bytes / 1024) + "KiB";
  return {(way == direction::up ? "blocks_up_" : "blocks_down_") + size + '_' + memory, way, store,
          block_bytes, std::min(std::size_t{1} << 18U, (std::size_t{256} << 20U) / block_bytes)};
}

/// The two arrays of a row. The device's starts as the noise plus an addend.
template <backend B>
class block_arrays {
 public:
  block_arrays(const B& policy, store_source store, std::size_t block_bytes)
      : gpu{policy},
        host_{store()},
        length_{block_bytes / sizeof(word)},
        host_ids_(store_words / length_),
        device_ids_(cache_words / length_) {
    std::iota(host_ids_.begin(), host_ids_.end(), block_id{0});
    std::iota(device_ids_.begin(), device_ids_.end(), block_id{0});
    seam::copy(with_noise(cache_mirror(), addend_), cache);
    gpu.finish();
  }

  /// Draws new places, so that neither an earlier result nor the CPU's cache can help. Every row
  /// draws the same series. The result is valid until the next call.
  block_move draw(direction way, std::size_t count) {
    return {way, length_, host_, draw_from(host_ids_, count), draw_from(device_ids_, count)};
  }

  /// Whether every block has arrived. After a download it gives the host its noise back.
  bool arrived(const block_move& move) {
    const auto shift = static_cast<unsigned>(std::countr_zero(length_));
    const auto at = [shift, last = length_ - 1](std::span<const block_id> ids, std::size_t i) {
      return (std::size_t{ids[i >> shift]} << shift) + (i & last);
    };
    if (move.way == direction::up) {
      seam::copy(cache, cache_mirror());
      return all_of_indices(move.count() * length_, [=, got = cache_mirror()](std::size_t i) {
        return got[at(move.device_ids, i)] == noise(at(move.host_ids, i));
      });
    }
    return all_of_indices(move.count() * length_, [=, addend = addend_](std::size_t i) {
      const std::size_t place = at(move.host_ids, i);
      return std::exchange(move.host[place], noise(place)) ==
             noise(at(move.device_ids, i)) + addend;
    });
  }

  /// Calls `use(from, to)` with seam's two ends of the move.
  template <class Use>
  auto with_ends(const block_move& move, const Use& use) {
    const auto on_host = seam::indexed(move.host, move.host_ids, move.length);
    const auto on_device = seam::indexed(cache, move.device_ids, move.length);
    return move.way == direction::up ? use(on_host, on_device) : use(on_device, on_host);
  }

  B gpu;
  buffer<word, B> cache{cache_words, gpu};

 private:
  std::span<const block_id> draw_from(std::vector<block_id>& ids, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
      std::swap(ids[i], ids[i + random_() % (ids.size() - i)]);
    return std::span{ids}.first(count);
  }

  std::span<word> host_;
  std::size_t length_;
  std::vector<block_id> host_ids_;
  std::vector<block_id> device_ids_;
  word addend_ = new_addend();
  std::mt19937_64 random_{1};
};

/// The passes of a row. `open(arrays)` gives its `block_mover`, outside the timing.
template <backend B, class Open>
passes block_passes(const block_work& work, const B& gpu, const Open& open) {
  const auto arrays = std::make_shared<block_arrays<B>>(gpu, work.store, work.block_bytes);
  const auto move = std::make_shared<block_move>();
  return {.prepare = [=] { *move = arrays->draw(work.way, work.count); },
          .run =
              [=, each = work.count / work.calls, mover = block_mover{open(*arrays)}] {
                for (std::size_t at = 0; at < move->count(); at += each)
                  mover(move->part(at, each));
              },
          .correct = [=] { return arrays->arrived(*move); }};
}

/// The passes of seam's row. The time includes both calls of `indexed`, which copy and check the
/// indices. The route goes to standard error.
template <backend B>
passes seam_block_passes(const block_work& work, const B& gpu) {
  return block_passes(work, gpu, [&work](block_arrays<B>& arrays) {
    return [&arrays, name = work.name, told = false](const block_move& move) mutable {
      arrays.with_ends(move, [&](const auto& from, const auto& to) {
        // A row's first pass is not timed.
        if (!std::exchange(told, true))
          std::fprintf(stderr, "%s: %s\n", name.c_str(), seam::route_of(from, to).reason);
        seam::copy(from, to);
      });
      arrays.gpu.finish();
    };
  });
}

/// Registers seam's rows over pageable memory, for every size and both directions.
template <backend B>
void add_pageable_blocks(const std::string& method, const B& gpu) {
  for (const direction way : {direction::up, direction::down}) {
    for (const std::size_t block_bytes : block_sizes) {
      const block_work work = bulk_work(way, block_bytes, "pageable", pageable_store);
      add_passes(work.name + '/' + method, work.bytes(),
                 [=] { return seam_block_passes(work, gpu); });
    }
  }
}

}  // namespace seam::bench
