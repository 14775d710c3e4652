#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include <seam/io/chunk_statistics.hpp>
#include <seam/io/detail/cached_chunk.hpp>
#include <seam/io/detail/chunk_grid.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// How a `chunk_cache` reaches its store. Either function may be empty.
struct chunk_calls {
  std::function<void(const axis_values& index, std::byte* whole)> read{};
  std::function<void(const axis_values& index, const std::byte* whole)> write{};
  std::size_t alignment = 1;
  bool names_chunks = true;  ///< False if the user knows nothing of the chunks.
};

/// Moves single chunks between a `Cache` and the user's store, and counts them. The cache's lock
/// guards it, and is released during each call of the store.
template <class Cache>
class chunk_exchange {
  using lock_type = std::unique_lock<std::mutex>;
  using cached_chunk = cached_chunk_of<Cache>;

 public:
  chunk_exchange(const chunk_grid& grid, chunk_calls calls)
      : grid_{grid}, calls_{std::move(calls)} {}

  [[nodiscard]] bool reads() const noexcept { return static_cast<bool>(calls_.read); }
  [[nodiscard]] bool writes() const noexcept { return static_cast<bool>(calls_.write); }
  [[nodiscard]] const chunk_statistics& counts() const noexcept { return counts_; }
  void begin_pass() noexcept { loaded_.clear(); }

  [[nodiscard]] chunk_storage allocate() const {
    const std::size_t alignment = std::max<std::size_t>(calls_.alignment, 64);
    return {allocate_on_heap(grid_.chunk_bytes(), alignment), free_on_heap{alignment}};
  }

  /// Makes the bytes that were not written valid: the store's, or zeros beyond the array's edge.
  void fill(cached_chunk& chunk, lock_type& lock) {
    const std::size_t size = grid_.chunk_bytes();
    if (calls_.read && !chunk.complete()) {
      const chunk_storage old = chunk.dirty ? allocate() : chunk_storage{{}, {1}};
      outside_lock("read", chunk, lock, [&] {
        calls_.read(grid_.index_of(chunk.number), old ? old.get() : chunk.bytes.get());
        if (old) chunk.marks.fill_rest(chunk.bytes.get(), old.get(), size);
      });
      ++counts_.reads;
      const bool first = loaded_.insert(chunk.number);
      counts_.repeated_reads += first || chunk.filled ? 0 : 1;
    } else if (!chunk.complete()) {
      throw error{"cannot write a part of chunk " + grid_.name_of(chunk.number) +
                  ": the store has no read_chunk to supply the rest; write all of the chunk, add "
                  "read_chunk, or drop the part with discard()"};
    } else if (chunk.written != size) {
      outside_lock("write", chunk, lock,
                   [&] { chunk.marks.fill_rest(chunk.bytes.get(), nullptr, size); });
    }
    chunk.filled = true;
  }

  /// Writes the chunk, after reading what it lacks.
  void save(cached_chunk& chunk, lock_type& lock) {
    // What was read earlier may be out of date, and must not go over the store's elements.
    if (!chunk.filled || !chunk.complete()) fill(chunk, lock);
    const bool again = saved_.contains(chunk.number);
    outside_lock("write", chunk, lock,
                 [&] { calls_.write(grid_.index_of(chunk.number), chunk.bytes.get()); });
    saved_.insert(chunk.number);
    ++counts_.writes;
    counts_.repeated_writes += again ? 1 : 0;
  }

 private:
  /// What `call` throws is nested in an `error` that names the chunk.
  template <class Call>
  void outside_lock(const char* verb, const cached_chunk& chunk, lock_type& lock, Call call) const {
    lock.unlock();
    const std::exception_ptr failure = failure_of(call);
    lock.lock();
    if (!failure) return;
    if (!calls_.names_chunks) std::rethrow_exception(failure);
    const std::string text =
        std::string{"cannot "} + verb + " chunk " + grid_.name_of(chunk.number);
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& cause) {
      std::throw_with_nested(error{text + ": " + cause.what()});
    } catch (...) {
      std::throw_with_nested(error{text});
    }
  }

  const chunk_grid& grid_;
  chunk_calls calls_;
  chunk_set<Cache> loaded_;
  chunk_set<Cache> saved_;
  chunk_statistics counts_;
};

}  // namespace seam::detail
