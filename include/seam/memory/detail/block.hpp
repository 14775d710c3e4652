#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <seam/memory/detail/claim_table.hpp>
#include <seam/memory/detail/fence_pacer.hpp>
#include <seam/memory/detail/range_tree.hpp>
#include <seam/memory/driver.hpp>
#include <seam/platform/fork.hpp>

namespace seam::detail {

template <driver D>
class domain;
template <driver D>
class loan_extension;

/// The library's record of one allocation, kept in ordinary host memory. The members that a pool's
/// allocate and free use come first, so that they share a cache line. Keep the record small and not
/// over-aligned: a growing pool spends most of its time allocating these records.
template <driver D>
struct block {
  block(domain<D>& from, const allocation_request& request, typename D::memory&& handle)
      : home{request.home},
        bytes{request.bytes},
        capacity{request.bytes},
        owner{from},
        memory{std::move(handle)} {}

  /// A block that is not live has been freed, and waits for a guard, the device or its next use.
  std::atomic<bool> live{true};
  /// Whether a guard was taken since the block became live; if not, freeing needs no lock.
  std::atomic<bool> claimed{false};
  side home;
  bool adopted = false;
  std::uint32_t size_class = 0;  // For the driver's block cache, if it has one.
  std::byte* host = nullptr;     // The stable address, when the home is the host.
  std::atomic<std::size_t> bytes;
  block* next = nullptr;  // In whichever list holds a block that is not live.

  process_stamp made_in;
  std::size_t capacity;
  domain<D>& owner;
  typename D::memory memory;

  std::mutex mutex;                                      // Guards everything below.
  std::unique_ptr<std::condition_variable> claim_ended;  // Made by the first thread that waits.
  claim_table claims;
  range_tree<loan_extension<D>> extensions;
  usage_history history;
  /// It was lent during the user's own capture, so any work on the queue may be using it.
  bool in_users_graph = false;
  /// Once freed, it is kept out of use until its work is over, even by a pool.
  bool reuse_when_idle = false;
  /// Its ranges pass from one array to another without being freed, so a later loan of the same
  /// range may be of other data. It needs no lock.
  std::atomic<bool> changes_hands{false};
  /// A number that no other allocation has, not even an earlier one that used this block. It is 0
  /// until it is first needed.
  std::uint64_t identity = 0;
  ticket written_back = 0;  // Covers the last unmap, which may still be in flight.
  ticket last_work = 0;     // What a retired block waits for.
  std::exception_ptr lost_write;
  std::shared_ptr<domain<D>> orphaned;  // Set while guards outlive the block's owner.
  std::shared_ptr<void> keeper;         // Keeps imported memory alive.
  std::shared_ptr<void> ipc_event;      // Made by the first `export_ipc`, under its loan.
};

}  // namespace seam::detail
