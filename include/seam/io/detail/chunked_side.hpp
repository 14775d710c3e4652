#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/io/detail/chunk_cache.hpp>
#include <seam/memory/detail/array_bytes.hpp>
#include <seam/platform/cpu.hpp>
#include <seam/platform/pages.hpp>
#include <seam/transfer/detail/chunk_hook.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam::detail {

/// The most that a cache of chunks takes unless the user gives its size.
inline std::size_t largest_default_cache() {
  return usable_memory() != 0 ? usable_memory() / 4 : std::size_t{1} << 30U;
}

/// Presents a store of chunks as a dense array, and sizes the cache between the two.
/// It is a template so that only the programs that use it compile it.
template <class Unused = void>
class chunked_side final : public chunk_hook {
 public:
  /// A `cache_bytes` of 0 leaves the size to the passes that are made. `where` names the stored
  /// bytes for the order of copies.
  template <std::size_t Rank>
  chunked_side(const coordinates<Rank>& array, const coordinates<Rank>& chunk, std::size_t element,
               const chunk_calls& calls, std::size_t cache_bytes, const array_bytes& where)
      : rank_{Rank},
        element_{element},
        array_{widened(array, 1)},
        chunk_{widened(chunk, 1)},
        cache_{{array, chunk, element}, calls, largest_default_cache()},
        where_{where} {
    if (cache_bytes != 0) {
      cache_.allow(cache_bytes / cache_.grid().chunk_bytes());
      return;
    }
    most_ = largest_default_cache() / cache_.cost();
    in_hand_ = usable_cpus() + 1;
    // A store that is only written keeps no more than its unfinished chunks, and must keep those.
    need(calls.read ? std::max(cache_.grid().chunks_in_layer(), smallest_cache / cache_.cost())
                    : most_);
  }

  /// Its `write` must not be called for a store that is only read.
  static host_side of(const std::shared_ptr<chunked_side>& self) noexcept {
    host_side made{.object = self.get(), .read = read, .write = write, .locate = locate};
    made.chunks = self.get();
    made.stageable = made.only_memory = true;
    made.keeper = self;
    return made;
  }

  [[nodiscard]] chunk_cache<Unused>& cache() noexcept { return cache_; }
  [[nodiscard]] const array_bytes& where() const noexcept { return where_; }

  [[nodiscard]] std::span<const std::size_t> extents() const noexcept override {
    return std::span{array_}.last(rank_);
  }

  [[nodiscard]] std::span<const std::size_t> chunk_extents() const noexcept override {
    return std::span{chunk_}.last(rank_);
  }

  [[nodiscard]] std::size_t decoded_again() const noexcept override {
    return cache_.statistics().repeated_reads;
  }

  /// Along the slowest axis on which neighbouring blocks share a chunk, that chunk is used again
  /// after a sweep over all the faster axes. The cache has to hold such a sweep.
  void expect_tiles(std::span<const tiled_axis> axes, std::size_t slot_count) noexcept override {
    cache_.begin_pass();
    double sweep = 1;   // The products may not fit an integer.
    double margin = 0;  // What the next sweep adds before it comes back to such a chunk.
    auto in_flight = static_cast<double>(slot_count);
    double touched = in_flight;  // The most chunks that the tiles on their way lie in.
    std::size_t shared = axes.size();
    for (std::size_t d = 0; d < axes.size(); ++d) {
      const tiled_axis& axis = axes[d];
      const std::size_t chunk = chunk_extents()[d];
      const std::size_t block = std::min(axis.block * axis.tile, axis.extent);
      const double of_block = spanned(d, axis, block);
      const double of_sweep = d > shared ? spanned(d, axis, axis.extent) : of_block;
      in_flight *= static_cast<double>(axis.tile) / static_cast<double>(chunk);
      touched *= spanned(d, axis, std::min(axis.tile, axis.extent));
      const bool aligned = axis.halo == 0 && block % chunk == 0 && axis.origin % chunk == 0;
      if (d < shared && block < axis.extent && !aligned) {
        shared = d;
        const std::size_t advance = (block + chunk - 1) / chunk;
        margin = sweep * static_cast<double>(advance);
      } else {
        margin *= d == shared + 1 ? of_block : of_sweep;
      }
      sweep *= of_sweep;
    }
    cache_.expect_pushes(touched);
    need(
        static_cast<std::size_t>(std::min(sweep + margin + in_flight, static_cast<double>(most_))));
  }

  void expect_copy(std::size_t elements) noexcept override {
    cache_.expect_copy(elements * element_);
  }

 private:
  static constexpr std::size_t smallest_cache = std::size_t{16} << 20U;

  static void read(void* self, const strided_box& box, std::byte* first) {
    static_cast<chunked_side*>(self)->cache_.read(box, first);
  }

  static void write(void* self, const strided_box& box, const std::byte* first) {
    static_cast<chunked_side*>(self)->cache_.write(box, first);
  }

  static array_bytes locate(const void* self) noexcept {
    return static_cast<const chunked_side*>(self)->where_;
  }

  void need(std::size_t chunks) { cache_.allow(std::min(chunks + in_hand_, most_)); }

  /// The most chunks along axis `d` that a block of that length touches, with its halo.
  [[nodiscard]] double spanned(std::size_t d, const tiled_axis& axis,
                               std::size_t length) const noexcept {
    const std::size_t chunk = chunk_extents()[d];
    const bool one_phase = length % chunk == 0 || length == axis.extent;
    const std::size_t lead =
        one_phase ? (axis.origin % chunk + chunk - axis.halo % chunk) % chunk : chunk - 1;
    const std::size_t count = std::min(lead + length + 2 * axis.halo, extents()[d]);
    const std::size_t chunks = (count + chunk - 1) / chunk;
    return static_cast<double>(chunks);
  }

  std::size_t rank_;
  std::size_t element_;
  axis_values array_;
  axis_values chunk_;
  chunk_cache<Unused> cache_;
  array_bytes where_;
  std::size_t most_ = 0;     // The chunks that the cache may grow to, or 0 if the user gave a size.
  std::size_t in_hand_ = 0;  // One for each thread that may be decoding.
};

/// The same class for every rank, under a name that a template compiles only when it is used.
template <std::size_t Rank>
using chunked_side_for = chunked_side<std::enable_if_t<Rank != 0>>;

}  // namespace seam::detail
