#pragma once

#include <cstddef>
#include <vector>

#include <seam/adaptor/detail/guarded_pages.hpp>
#include <seam/adaptor/detail/report_text.hpp>
#include <seam/memory/driver.hpp>
#include <seam/platform/fork.hpp>

namespace seam::detail {

/// One kind of bug that `checked` finds.
struct bug {
  const char* what;
  const char* advice;
};

namespace bugs {
inline constexpr bug touched_while_lent{
    "memory was touched while it was lent",
    "End the loan first, or use seam::copy on the loan. A kernel must take its addresses from the "
    "loan, and may follow pointers only under lend_all."};
inline constexpr bug shrunk_while_lent{"a container dropped elements while they were lent",
                                       "End the loan before resize, clear or pop_back."};
inline constexpr bug used_after_unmap{"mapped memory was used after its guard ended",
                                      "Keep the mapped_span alive, or map the buffer again."};
inline constexpr bug used_after_free{
    "memory was used after it was freed",
    "Pointers, iterators and references end when their container grows or dies."};
inline constexpr bug read_only_written{"memory was written through a read_only guard",
                                       "Take the guard with read_write."};
inline constexpr bug out_of_bounds{"an access went past the end or before the start",
                                   "Keep within the size of the container or the guard."};
inline constexpr bug kernel_out_of_bounds{"a kernel wrote past the end or outside its loan",
                                          "Compare the kernel's index with the loan's size."};
inline constexpr bug double_free{"memory was freed twice", "Free it once."};
inline constexpr bug interior_free{"a pointer into a block was freed",
                                   "Free the pointer that the allocation returned."};
inline constexpr bug foreign_free{"memory was freed through a policy that did not allocate it",
                                  "Free it through a copy of the policy that did."};
inline constexpr bug leak{"memory was leaked", "Free it before its policy and the program end."};
}  // namespace bugs

inline bool contains(const handover& guard, std::size_t byte) noexcept {
  return byte - guard.offset < guard.bytes;
}

/// One of `guards` that covers `byte`, or null.
inline const handover* covering(const std::vector<handover>& guards, std::size_t byte) noexcept {
  for (const handover& guard : guards) {
    if (contains(guard, byte)) return &guard;
  }
  return nullptr;
}

/// What a report has to know about a block, or about one map of it. No member function allocates,
/// so a signal handler may call them.
struct watch {
  const void* owner = nullptr;  // The driver.
  allocation_request block;
  bool is_map = false;
  bool accounted_for = false;  // Freed with work pending, or reported as a leak.
  bool freed = false;          // While a loan still holds it.
  bool ended = false;
  process_stamp made_in;
  guarded_pages pages;          // The host's copy. A buffer has none; its maps do.
  handover last;                // The map, or the block's latest loan; 0 bytes if there was none.
  std::vector<handover> loans;  // The ranges of the host's copy that are off limits, by offset.

  [[nodiscard]] report_text describe(const bug& found) const noexcept {
    return conclude(introduce(found), found, last);
  }

  /// `byte` counts from the block's start, and wraps around before it.
  [[nodiscard]] report_text describe(const bug& found, std::size_t byte,
                                     const handover& guard) const noexcept {
    report_text text = introduce(found);
    const bool negative = byte > max_bytes;
    text << "\n  access: at byte " << (negative ? "-" : "") << (negative ? 0 - byte : byte);
    return conclude(text, found, guard);
  }

  /// The report of an access to `address` that faulted or left a trace.
  [[nodiscard]] report_text explain(const void* address) const noexcept {
    const std::size_t inside = address_of(address) - address_of(pages.bytes().data());
    const std::size_t byte = inside + (is_map ? last.offset : 0);
    if (ended || freed)
      return describe(is_map ? bugs::used_after_unmap : bugs::used_after_free, byte, last);
    if (inside >= pages.bytes().size()) return describe(bugs::out_of_bounds, byte, last);
    if (is_map) return describe(bugs::read_only_written, byte, last);
    const handover* const loan = covering(loans, byte);
    return describe(bugs::touched_while_lent, byte, loan != nullptr ? *loan : last);
  }

 private:
  [[nodiscard]] report_text introduce(const bug& found) const noexcept {
    report_text text;
    text << "checked: " << found.what << "\n  block:  " << block.bytes << " bytes, allocated at "
         << block.where;
    return text;
  }

  static report_text conclude(report_text text, const bug& found, const handover& guard) noexcept {
    if (guard.bytes != 0) {
      text << "\n  guard:  bytes [" << guard.offset << ", " << guard.offset + guard.bytes
           << "), taken at " << guard.where;
    }
    return text << "\n  " << found.advice;
  }
};

}  // namespace seam::detail
