#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <cstring>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <seam/io/chunk_statistics.hpp>
#include <seam/io/detail/cached_chunk.hpp>
#include <seam/io/detail/chunk_exchange.hpp>
#include <seam/io/detail/chunk_grid.hpp>
#include <seam/io/detail/write_room.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>

namespace seam::detail {

/// Reads and writes boxes of an array through a bounded number of its chunks, for many threads at
/// once. The store is called, and bytes are copied, outside the lock.
/// It is a template so that only the programs that use it compile it.
template <class = void>
class chunk_cache {
 public:
  /// Writes that are on their way may take it beyond its limit, but not beyond `ceiling_bytes`.
  chunk_cache(const chunk_grid& grid, chunk_calls calls, std::size_t ceiling_bytes)
      : grid_{grid}, store_{grid_, std::move(calls)}, room_{ceiling_bytes / cost()} {}

  [[nodiscard]] const chunk_grid& grid() const noexcept { return grid_; }

  /// The memory that a chunk takes: its bytes, their marks, and its record.
  [[nodiscard]] std::size_t cost() const noexcept {
    const std::size_t bytes = grid_.chunk_bytes();
    return bytes + (store_.writes() ? bytes / 8 : 0) + record_bytes;
  }

  /// The limit only grows.
  void allow(std::size_t chunks) {
    const lock_type lock{mutex_};
    capacity_ = std::max(capacity_, chunks);
    changed_.notify_all();
  }

  /// Keeps room beyond the limit for the chunks that the pushes on their way have begun.
  void expect_pushes(double chunks) {
    const lock_type lock{mutex_};
    room_.expect_pushes(chunks);
  }

  /// The same for the chunks that a copy may fill, until its bytes have been written.
  void expect_copy(std::size_t bytes) {
    if (bytes == 0) return;
    const lock_type lock{mutex_};
    room_.expect_copy(bytes, bytes / grid_.fewest_bytes_inside());
  }

  /// No copy is on its way. One that failed has left bytes that will never come.
  void expect_no_copy() {
    const lock_type lock{mutex_};
    room_.expect_no_copy();
  }

  /// What an earlier pass has read is no repeat in this one.
  void begin_pass() {
    const lock_type lock{mutex_};
    store_.begin_pass();
  }

  [[nodiscard]] chunk_statistics statistics() const {
    const lock_type lock{mutex_};
    chunk_statistics now = store_.counts();
    now.peak_bytes = most_held_ * grid_.chunk_bytes();
    now.cache_bytes = capacity_ * grid_.chunk_bytes();
    return now;
  }

  void read(const strided_box& box, std::byte* first) {
    if (!store_.reads()) {
      throw std::invalid_argument{"this store has no read_chunk, so it can only be written"};
    }
    in_batches(box, [&](std::vector<chunk_piece>& pieces) { read_pieces(pieces, first); });
    help_other_readers();
  }

  void write(const strided_box& box, const std::byte* first) {
    in_batches(box, [&](std::vector<chunk_piece>& pieces) { write_pieces(pieces, first); });
    const lock_type lock{mutex_};
    room_.note_written(box.rows * box.row_bytes);
  }

  /// Tries to write every chunk that the store lacks, and then throws the first failure.
  void flush() {
    lock_type lock{mutex_};
    std::vector<chunk_pointer> all{by_age_.begin(), by_age_.end()};
    std::ranges::sort(all, {}, &cached_chunk::number);
    std::exception_ptr first;
    for (const chunk_pointer& chunk : all) {
      no_longer_busy_.wait(lock, [&] { return !chunk->busy; });
      if (!chunk->dirty) continue;
      save(*chunk, lock);
      if (!first) first = chunk->failure;
    }
    if (first) std::rethrow_exception(first);
  }

  /// Drops the chunks that the store has too.
  void forget() {
    drop_each([](const cached_chunk& chunk) { return !chunk.dirty; });
  }

  /// Drops the chunks that the store lacks.
  void discard() {
    drop_each([](const cached_chunk& chunk) { return chunk.dirty; });
  }

  /// Drops the chunks that cannot be stored, as they are incomplete and there is no `read_chunk`.
  /// @throws error afterwards if there was one, unless `quietly`.
  void drop_incomplete(bool quietly) {
    if (store_.reads()) return;
    std::size_t count = 0;
    std::size_t first = 0;
    drop_each([&](const cached_chunk& chunk) {
      if (!chunk.unfinished()) return false;
      first = count++ == 0 ? chunk.number : std::min(first, chunk.number);
      return true;
    });
    if (count == 0 || quietly) return;
    throw error{"the writes to chunk " + grid_.name_of(first) +
                (count > 1 ? " and " + std::to_string(count - 1) + " more" : "") +
                " are lost: the array ended with only a part written, and the store has no "
                "read_chunk; write whole chunks, add read_chunk, or call discard()"};
  }

  /// Drops all. Once it returns, the store is never called again.
  void close() noexcept {
    lock_type lock{mutex_};
    closed_ = true;
    changed_.wait(lock, [&] { return std::ranges::all_of(by_age_, &cached_chunk::idle); });
    while (!by_age_.empty()) drop(*hold(*by_age_.front()));
    finished_.clear();
  }

 private:
  using lock_type = std::unique_lock<std::mutex>;
  using cached_chunk = cached_chunk_of<chunk_cache>;
  using chunk_pointer = std::shared_ptr<cached_chunk>;

  static constexpr std::size_t record_bytes = 256;
  static constexpr std::size_t batch = 64;
  /// A chunk that was written whole is seldom used again, so it stays only in a cache this empty.
  static constexpr std::size_t most_kept_bytes = std::size_t{16} << 20U;

  template <class Which>
  void drop_each(Which which) {
    lock_type lock{mutex_};
    for (const chunk_pointer& chunk : std::vector<chunk_pointer>{by_age_.begin(), by_age_.end()}) {
      changed_.wait(lock, [&] { return chunk->idle(); });
      if (chunk->bytes && which(*chunk)) drop(*chunk);
    }
  }

  template <class Move>
  void in_batches(const strided_box& box, Move move) const {
    std::vector<chunk_piece> pieces;
    grid_.for_each_piece(box, [&](const chunk_piece& piece) {
      pieces.push_back(piece);
      if (pieces.size() < batch) return;
      move(pieces);
      pieces.clear();
    });
    move(pieces);
  }

  void read_pieces(std::vector<chunk_piece>& pieces, std::byte* first) {
    lock_type lock{mutex_};
    // In a smaller cache, helpers would evict what they have decoded before it is used.
    if (2 * pieces.size() > capacity_) return copy_or_decode(pieces, first, lock);
    const auto request = requests_.insert(requests_.end(), &pieces);
    const std::exception_ptr failure = failure_of([&] { copy_or_decode(pieces, first, lock); });
    requests_.erase(request);
    if (failure) std::rethrow_exception(failure);
  }

  /// With a halo, only the last few planes of a tile lie in new chunks, and those planes fall to
  /// one or two threads. A failure here is left for the reader that needs the chunk to meet.
  void help_other_readers() noexcept {
    lock_type lock{mutex_};
    failure_of([&] {
      for (auto each = requests_.begin(); each != requests_.end() && !closed_;) {
        const auto missing = std::ranges::find_if(
            **each, [this](const chunk_piece& piece) { return find(piece.chunk) == nullptr; });
        if (missing == (*each++)->end()) continue;
        if (cached_chunk* const chunk = find_or_add(missing->chunk, lock)) load(*chunk, lock);
        each = requests_.begin();  // They may have changed while the lock was released.
      }
    });
  }

  /// Copies what is cached, and then decodes a chunk that no other thread has begun. So threads
  /// that want the same chunks share the work, and wait only when none is left.
  void copy_or_decode(std::vector<chunk_piece>& pieces, std::byte* first, lock_type& lock) {
    std::vector<std::pair<cached_chunk*, chunk_piece>> ready;
    ready.reserve(pieces.size());
    while (!pieces.empty()) {
      refuse_if_closed();
      const chunk_piece* missing = nullptr;
      std::size_t left = 0;
      for (const chunk_piece& piece : pieces) {
        cached_chunk* const chunk = find(piece.chunk);
        if (chunk != nullptr && !chunk->busy && (chunk->filled || chunk->complete())) {
          ready.emplace_back(&use(*chunk), piece);
          continue;
        }
        pieces[left] = piece;
        if (missing == nullptr && (chunk == nullptr || !chunk->busy)) missing = &pieces[left];
        ++left;
      }
      pieces.resize(left);
      if (!ready.empty()) {
        lock.unlock();
        for (const auto& each : ready) {
          const std::byte* const bytes = each.first->bytes.get();
          grid_.for_each_row(each.second, [&](std::size_t here, std::size_t there, std::size_t n) {
            std::memcpy(first + there, bytes + here, n);
          });
        }
        lock.lock();
        for (const auto& each : ready) release(*each.first);
        ready.clear();
      } else if (missing == nullptr) {
        no_longer_busy_.wait(lock);
      } else if (cached_chunk* const chunk = find_or_add(missing->chunk, lock)) {
        load(*chunk, lock);
      }
    }
  }

  void write_pieces(const std::vector<chunk_piece>& pieces, const std::byte* first) {
    std::vector<chunk_pointer> completed;
    completed.reserve(pieces.size());
    lock_type lock{mutex_};
    for (const chunk_piece& piece : pieces) {
      cached_chunk* chunk = nullptr;
      while (chunk == nullptr || chunk->busy) {
        if (chunk != nullptr) no_longer_busy_.wait(lock);
        refuse_if_closed();
        chunk = find_or_add(piece.chunk, lock);
      }
      chunk->marks.reserve(grid_.chunk_bytes());
      write_piece(*chunk, piece, first, lock);
      if (!chunk->complete()) continue;
      completed.push_back(*chunk->place);
      finished_.push_back(*chunk->place);
    }
    // The last plane of a tile completes many chunks at once. Every writer helps to encode them.
    while (!finished_.empty()) {
      const chunk_pointer next = std::move(finished_.front());
      finished_.pop_front();
      if (!next->busy && next->dirty && next->complete() && !next->failure) save(*next, lock);
    }
    for (const chunk_pointer& chunk : completed) {
      no_longer_busy_.wait(lock, [&] { return !chunk->busy; });
      if (chunk->dirty && chunk->complete() && !chunk->failure) save(*chunk, lock);
      if (chunk->failure) std::rethrow_exception(chunk->failure);
    }
  }

  void write_piece(cached_chunk& chunk, const chunk_piece& piece, const std::byte* first,
                   lock_type& lock) {
    set_dirty(use(chunk), true);
    chunk.failure = nullptr;
    lock.unlock();
    grid_.for_each_row(piece, [&](std::size_t here, std::size_t there, std::size_t count) {
      std::memcpy(chunk.bytes.get() + here, first + there, count);
    });
    std::size_t fresh = 0;
    {
      const std::lock_guard marking{chunk.marking};
      grid_.for_each_row(piece, [&](std::size_t here, std::size_t, std::size_t count) {
        fresh += chunk.marks.mark(here, count);
      });
    }
    lock.lock();
    chunk.written += fresh;
    release(chunk);
  }

  void set_dirty(cached_chunk& chunk, bool dirty) noexcept {
    if (chunk.dirty != dirty) dirty_count_ = dirty ? dirty_count_ + 1 : dirty_count_ - 1;
    chunk.dirty = dirty;
  }

  void refuse_if_closed() const {
    if (closed_) throw error{"the array has ended; keep it until its views and tiles are done"};
  }

  [[nodiscard]] cached_chunk* find(std::size_t number) const noexcept {
    const auto found = by_number_.find(number);
    return found != by_number_.end() ? found->second : nullptr;
  }

  /// Keeps the record alive even if it is dropped.
  static chunk_pointer hold(const cached_chunk& chunk) noexcept { return *chunk.place; }

  cached_chunk& use(cached_chunk& chunk) noexcept {
    ++chunk.users;
    by_age_.splice(by_age_.end(), by_age_, chunk.place);
    return chunk;
  }

  void release(cached_chunk& chunk) noexcept {
    if (--chunk.users == 0) changed_.notify_all();
  }

  /// Returns null if it had to release the lock to make room, so that the caller looks again.
  cached_chunk* find_or_add(std::size_t number, lock_type& lock) {
    if (cached_chunk* const found = find(number)) return found;
    const auto chunk = std::make_shared<cached_chunk>();
    if (by_age_.size() < capacity_ + std::min(dirty_count_, room_.beyond(capacity_))) {
      chunk->bytes = store_.allocate();
    } else if (chunk->bytes = evict(number, lock); !chunk->bytes) {
      return nullptr;
    }
    chunk->number = number;
    chunk->inside = grid_.bytes_inside(number);
    std::list<chunk_pointer> node{chunk};
    by_number_.emplace(number, chunk.get());
    chunk->place = node.begin();
    by_age_.splice(by_age_.end(), node);
    most_held_ = std::max(most_held_, by_age_.size());
    return chunk.get();
  }

  /// Takes the memory of the chunk that was unused for longest. If that must be written first, or
  /// if all are in use, it releases the lock for a while and returns nothing.
  chunk_storage evict(std::size_t wanted, lock_type& lock) {
    // Without `read_chunk`, a chunk that is written in part could never be completed later.
    const bool keeps_unfinished = !store_.reads() || dirty_count_ <= room_.beyond(capacity_);
    const auto oldest = std::ranges::find_if(by_age_, [&](const chunk_pointer& each) {
      return each->idle() && !(keeps_unfinished && each->unfinished());
    });
    if (oldest == by_age_.end()) {
      if (std::ranges::all_of(by_age_, &cached_chunk::idle)) refuse_full(wanted);
      changed_.wait(lock);
    } else if (const chunk_pointer victim = hold(**oldest); !victim->dirty) {
      return drop(*victim);
    } else if (save(*victim, lock); victim->failure) {
      by_age_.splice(by_age_.end(), by_age_, victim->place);
      std::rethrow_exception(victim->failure);
    }
    return {nullptr, free_on_heap{1}};
  }

  [[noreturn]] void refuse_full(std::size_t wanted) const {
    throw error{"no room for chunk " + grid_.name_of(wanted) + ": all " +
                std::to_string(by_age_.size()) +
                " chunks of the cache are written only in part, and the store has no read_chunk; "
                "raise cache_bytes, write whole chunks, or add read_chunk"};
  }

  chunk_storage drop(cached_chunk& chunk) noexcept {
    chunk_storage bytes = std::move(chunk.bytes);
    set_dirty(chunk, false);
    by_number_.erase(chunk.number);
    by_age_.erase(chunk.place);
    changed_.notify_all();
    return bytes;
  }

  /// Runs `work` with the chunk to itself, and returns what that threw.
  template <class Work>
  std::exception_ptr alone_with(cached_chunk& chunk, lock_type& lock, Work work) {
    chunk.busy = true;
    changed_.wait(lock, [&] { return chunk.users == 0; });
    std::exception_ptr failure = failure_of(work);
    chunk.busy = false;
    no_longer_busy_.notify_all();
    changed_.notify_all();
    return failure;
  }

  void load(cached_chunk& chunk, lock_type& lock) {
    const std::exception_ptr failure = alone_with(chunk, lock, [&] { store_.fill(chunk, lock); });
    if (!failure) return by_age_.splice(by_age_.end(), by_age_, chunk.place);
    if (!chunk.dirty) drop(*hold(chunk));
    std::rethrow_exception(failure);
  }

  /// Writes a chunk to the store. If that fails, the chunk stays dirty and holds the failure.
  void save(cached_chunk& chunk, lock_type& lock) {
    chunk.failure = alone_with(chunk, lock, [&] { store_.save(chunk, lock); });
    if (chunk.failure) return;
    const bool was_complete = chunk.complete();
    set_dirty(chunk, false);
    chunk.marks.clear();
    chunk.written = 0;
    if (!store_.reads() || by_age_.size() > capacity_ + dirty_count_ ||
        (was_complete && by_age_.size() * cost() > most_kept_bytes)) {
      drop(chunk);
    }
  }

  chunk_grid grid_;
  chunk_exchange<chunk_cache> store_;
  write_room room_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;         // A chunk may have become idle, or there may be room.
  std::condition_variable no_longer_busy_;  // A call of the store has ended. This is far rarer.
  std::size_t capacity_ = 1;                // The limit, in chunks.
  std::size_t dirty_count_ = 0;
  std::list<chunk_pointer> by_age_;  // The one that was unused for longest comes first.
  std::unordered_map<std::size_t, cached_chunk*> by_number_;
  std::list<chunk_pointer> finished_;  // Complete chunks that wait for a thread to write them.
  /// The pieces that readers still lack, for other readers to help with.
  std::list<const std::vector<chunk_piece>*> requests_;
  std::size_t most_held_ = 0;
  bool closed_ = false;
};

}  // namespace seam::detail
