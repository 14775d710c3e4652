#pragma once

// Scattered copies, asked of a link or a driver directly. Each is compared with plain copies on the
// host, over the whole target, so a stray byte is seen too.
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include <seam/memory/driver.hpp>
#include <seam/shape/block_copy.hpp>

namespace seam::test::blocks {

using bytes = std::vector<std::byte>;

inline bytes noise(std::size_t count, unsigned seed) {
  bytes made(count + 3);
  std::uint32_t state = seed;
  std::byte* const first = made.data();
  for (std::size_t at = 0; at < count; at += sizeof state) {
    state = state * 1664525U + 1013904223U;
    const std::uint32_t mixed = state ^ (state >> 15U);
    std::memcpy(first + at, &mixed, sizeof mixed);
  }
  made.resize(count);
  return made;
}

inline bool same(std::span<const std::byte> a, std::span<const std::byte> b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

struct shape {
  std::size_t block_bytes = 0;
  std::size_t count = 0;
  std::size_t to_offset = 0;
  std::size_t from_offset = 0;
};

/// Each width of word, by the size and by either address; counts around what one launch holds; and
/// blocks so large that each thread takes several turns, and OpenCL several rounds.
inline std::vector<shape> shapes(bool only_small = false) {
  std::vector<shape> all{{1, 1}, {7, 33, 3, 5}, {12, 40}, {48, 9, 4}, {48, 9, 0, 1}, {64, 21, 16}};
  if (only_small) return all;
  all.insert(all.end(), {{16, 499},
                         {16, 500},
                         {4, 501},
                         {3, 1000},
                         {32, 1001},
                         {1, 70001},
                         {40004, 5},
                         {(1 << 20) - 16, 5}});
  return all;
}

/// A copy, with the contents of both sides before it and of the target after it.
struct trial {
  trial(const shape& size, bool to_numbered, bool from_numbered)
      : before{noise(size.to_offset + (size.count + 2) * size.block_bytes, 1)},
        source{noise(size.from_offset + (size.count + 2) * size.block_bytes, 2)},
        after{before},
        to_numbers_{shuffled(size.count, to_numbered, 3)},
        from_numbers_{shuffled(size.count, from_numbered, 4)},
        size_{size} {
    if (from_numbered) from_numbers_.back() = from_numbers_.front();  // A source may be repeated.
    copy().for_each_block([&](std::size_t to, std::size_t from) {
      std::memcpy(&after[to], &source[from], size.block_bytes);
    });
  }

  [[nodiscard]] block_copy copy() const {
    return {{size_.to_offset, to_numbers_},
            {size_.from_offset, from_numbers_},
            size_.block_bytes,
            size_.count};
  }

  bytes before;
  bytes source;
  bytes after;

 private:
  static std::vector<std::uint64_t> shuffled(std::size_t count, bool wanted, unsigned seed) {
    if (!wanted) return {};
    std::vector<std::uint64_t> numbers(count + 2);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::shuffle(numbers.begin(), numbers.end(), std::minstd_rand{seed});
    numbers.resize(count);
    return numbers;
  }

  std::vector<std::uint64_t> to_numbers_;
  std::vector<std::uint64_t> from_numbers_;
  shape size_;
};

/// An allocation that is taken from a driver directly.
template <driver D>
class raw_memory {
 public:
  raw_memory(D& owner, const bytes& contents)
      : owner_{owner},
        size_{contents.size()},
        memory_{owner.allocate({.bytes = size_, .alignment = 16, .home = side::device})} {
    owner_.write(memory_, 0, contents, false);
  }
  raw_memory(const raw_memory&) = delete;
  raw_memory& operator=(const raw_memory&) = delete;
  ~raw_memory() { owner_.deallocate(memory_); }

  [[nodiscard]] auto end() { return owner_.copy_end(memory_); }

  template <class Link>
  [[nodiscard]] typename Link::address address() {
    return Link::address_of(owner_.device(memory_), 0);
  }

  /// It follows the work on the driver's queue, and no other.
  [[nodiscard]] bool holds(const bytes& expected) {
    bytes seen(size_);
    owner_.read(memory_, 0, seen, false);
    return same(seen, expected);
  }

 private:
  D& owner_;
  std::size_t size_;
  typename D::memory memory_;
};

/// Moves `data` between pinned memory and the device, by `enqueue(link, address, host)`.
template <class Link, driver D, class Enqueue>
void check_on_link(D& owner, const typename Link::endpoint& endpoint, bool uploads,
                   const trial& data, Enqueue enqueue) {
  raw_memory device{owner, uploads ? data.before : data.source};
  const bytes& on_host = uploads ? data.source : data.before;
  const auto host = endpoint.allocate_pinned(on_host.size());
  std::memcpy(host.get(), on_host.data(), on_host.size());
  Link link{endpoint, uploads};
  enqueue(link, device.template address<Link>(), host.get());
  Link::wait(link.submit());
  CHECK(device.holds(uploads ? data.after : data.source));
  CHECK(same({host.get(), on_host.size()}, uploads ? data.source : data.after));
}

template <class Link, driver D>
void check_link(D& owner, const typename Link::endpoint& endpoint, const std::vector<shape>& all) {
  for (const shape& size : all) {
    for (const bool uploads : {true, false}) {
      for (const int numbered : {1, 2, 3}) {  // The device's side, the host's, or both.
        if (numbered != 1 && !Link::kernels_reach_host) continue;
        CAPTURE(size.block_bytes, size.count, uploads, numbered);
        const bool device = numbered != 2;
        const bool host = numbered != 1;
        const trial data{size, uploads ? device : host, uploads ? host : device};
        check_on_link<Link>(owner, endpoint, uploads, data, [&](Link& link, auto at, auto* start) {
          link.copy_blocks(at, start, data.copy());
        });
      }
    }
  }
}

/// The hook of the target's driver. The source may be another's.
template <driver To, driver From>
void check_hook(To& target, From& source, const std::vector<shape>& all, bool by_kernel = true) {
  int turn = 0;
  for (const shape& size : all) {
    for (const int numbered : {1 + turn++ % 2, 3}) {  // The target, the source, or both.
      CAPTURE(size.block_bytes, size.count, numbered);
      const trial data{size, numbered != 2, numbered != 1};
      raw_memory to{target, data.before};
      raw_memory from{source, data.source};
      auto to_end = to.end();
      auto from_end = from.end();
      to_end.aside = from_end.aside = size.count == 40;
      // A copy that is aside follows no queue, so the writes above must be over.
      if (to_end.aside) CHECK((to.holds(data.before) && from.holds(data.source)));
      // The offsets of the ends add to those of the copy.
      block_copy copy = data.copy();
      if (numbered == 3) to_end.offset += std::exchange(copy.to.offset, 0);
      if (numbered == 3) from_end.offset += std::exchange(copy.from.offset, 0);
      target.copy_blocks(to_end, from_end, copy);
      CHECK((target.cannot_copy_blocks(to_end, from_end) == nullptr) == by_kernel);
      CHECK(to.holds(data.after));
      CHECK(from.holds(data.source));
    }
  }
}

/// Both ends lie in one allocation, and their blocks alternate.
template <driver D>
void check_hook_in_place(D& owner) {
  bytes contents = noise(6 * 20, 5);
  raw_memory memory{owner, contents};
  const std::uint64_t to[] = {4, 0, 2};
  const std::uint64_t from[] = {1, 5, 3};
  const block_copy copy{{0, to}, {0, from}, 20, 3};
  owner.copy_blocks(memory.end(), memory.end(), copy);
  copy.for_each_block([&](std::size_t target, std::size_t source) {
    std::memcpy(&contents[target], &contents[source], 20);
  });
  CHECK(memory.holds(contents));
}

}  // namespace seam::test::blocks
