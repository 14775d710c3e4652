#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include <seam/io/detail/byte_marks.hpp>
#include <seam/memory/detail/heap_storage.hpp>

namespace seam::detail {

/// A set of chunks' numbers, whose size does not depend on those that are not in it.
template <class Cache>
class chunk_set {
 public:
  [[nodiscard]] bool contains(std::size_t chunk) const noexcept {
    const auto found = words_.find(chunk / 64);
    return found != words_.end() && (found->second.bits >> chunk % 64 & 1U) != 0;
  }

  /// Returns false if it was there already.
  bool insert(std::size_t chunk) {
    const bool fresh = !contains(chunk);
    words_[chunk / 64].bits |= std::uint64_t{1} << chunk % 64;
    return fresh;
  }

  void clear() noexcept { words_.clear(); }

 private:
  struct word {
    std::uint64_t bits = 0;
  };

  std::unordered_map<std::size_t, word> words_;
};

using chunk_storage = std::unique_ptr<std::byte, free_on_heap>;

/// A chunk in a `chunk_cache`, whose lock guards all but the bytes and their marks.
template <class Cache>
struct cached_chunk_of {
  [[nodiscard]] bool complete() const noexcept { return written == inside; }
  [[nodiscard]] bool unfinished() const noexcept { return dirty && !complete(); }
  [[nodiscard]] bool idle() const noexcept { return users == 0 && !busy; }

  std::size_t number = 0;
  std::size_t inside = 0;  // Its bytes that lie inside the array.
  chunk_storage bytes{nullptr, free_on_heap{1}};
  std::mutex marking;  // Guards `marks` among the users.
  byte_marks marks;
  std::size_t written = 0;     // The number of marks: the bytes written since it was last stored.
  std::size_t users = 0;       // Threads that copy to or from `bytes`. They wait for nothing.
  bool busy = false;           // One thread has it alone, for a call of the store.
  bool filled = false;         // The bytes that are not marked are valid too.
  bool dirty = false;          // The store lacks some of the bytes.
  std::exception_ptr failure;  // Of the last attempt to write it.
  typename std::list<std::shared_ptr<cached_chunk_of>>::iterator place;
};

}  // namespace seam::detail
