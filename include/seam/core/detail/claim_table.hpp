#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <seam/core/detail/timeline.hpp>
#include <seam/core/driver.hpp>
#include <seam/core/error.hpp>
#include <seam/core/size.hpp>

namespace seam::detail {

inline std::string to_string(const source_site& site) {
  return site.line == 0 ? "an unknown place" : site.file + (':' + std::to_string(site.line));
}

/// A range that a guard holds, or that an ended loan's work may still be using.
struct claim {
  enum class status : unsigned char { vacant, held, pending };

  handover change;
  side holder = side::host;
  status state = status::vacant;
  ticket work = 0;

  [[nodiscard]] std::size_t end() const noexcept { return change.offset + change.bytes; }
  [[nodiscard]] bool writes() const noexcept { return change.mode != access_mode::read_only; }
  [[nodiscard]] bool races_with(const claim& other) const noexcept {
    return change.offset < other.end() && other.change.offset < end() &&
           (writes() || other.writes());
  }
};

/// The claims on one allocation: many readers or one writer per range. A held claim keeps its slot.
class claim_table {
 public:
  /// Makes room for the usual few guards, so that taking one allocates nothing.
  void prepare() { claims_.reserve(4); }

  [[nodiscard]] claim& operator[](std::size_t slot) noexcept { return claims_[slot]; }

  /// Returns the work that `wanted` must come after. Without `splittable`, the two sides conflict
  /// whatever their ranges.
  /// @throws coherence_error if a held claim conflicts with it.
  [[nodiscard]] ticket admit(const claim& wanted, bool splittable) const {
    ticket work = 0;
    for (const claim& other : claims_) {
      if (other.state == claim::status::vacant) continue;
      if (!wanted.races_with(other) && (splittable || other.holder == wanted.holder)) continue;
      if (other.state == claim::status::held) throw_conflict(wanted, other);
      if (other.work > work) work = other.work;
    }
    return work;
  }

  /// Holds `wanted`, in the slot of work that `line` knows to be over if there is one.
  template <class Timeline>
  std::size_t hold(const claim& wanted, const Timeline& line) {
    std::size_t slot = 0;
    while (slot < claims_.size() && !reusable(claims_[slot], line)) ++slot;
    if (slot == claims_.size()) claims_.emplace_back();
    claims_[slot] = wanted;
    claims_[slot].state = claim::status::held;
    ++held_;
    return slot;
  }

  /// Ends a held claim. Its range stays in use until `work` is over.
  void end(std::size_t slot, ticket work) noexcept {
    --held_;
    claim& ended = claims_[slot];
    ended.work = work;
    ended.state = work == 0 ? claim::status::vacant : claim::status::pending;
    if (work != 0) absorb_into(ended);
    while (!claims_.empty() && claims_.back().state == claim::status::vacant) claims_.pop_back();
  }

  [[nodiscard]] std::size_t held() const noexcept { return held_; }

  /// Forgets the pending claims, and returns the last of their work.
  ticket clear() noexcept {
    ticket work = 0;
    for (const claim& other : claims_) {
      if (other.state == claim::status::pending && other.work > work) work = other.work;
    }
    claims_.clear();
    return work;
  }

 private:
  static constexpr std::size_t max_pending = 64;

  template <class Timeline>
  static bool reusable(const claim& entry, const Timeline& line) noexcept {
    return entry.state == claim::status::vacant ||
           (entry.state == claim::status::pending && line.passed(entry.work));
  }

  // Keeps the table short. Widening a pending claim can only make a later map wait longer.
  void absorb_into(claim& newest) noexcept {
    std::size_t pending = 0;
    claim* oldest = nullptr;
    for (claim& other : claims_) {
      if (&other == &newest || other.state != claim::status::pending) continue;
      if (newest.change.offset <= other.change.offset && other.end() <= newest.end() &&
          (newest.writes() || !other.writes())) {
        merge(newest, other);
      } else {
        ++pending;
        if (oldest == nullptr || other.work < oldest->work) oldest = &other;
      }
    }
    if (pending >= max_pending) merge(newest, *oldest);
  }

  static void merge(claim& into, claim& from) noexcept {
    const std::size_t end = larger(into.end(), from.end());
    if (from.change.offset < into.change.offset) into.change.offset = from.change.offset;
    into.change.bytes = end - into.change.offset;
    if (from.writes()) into.change.mode = access_mode::read_write;
    if (from.work > into.work) into.work = from.work;
    from.state = claim::status::vacant;
  }

  static std::string describe(const claim& entry) {
    return std::string{entry.holder == side::host ? "a map" : "a loan"} + " for " +
           (entry.writes() ? "writing" : "reading") + " bytes [" +
           std::to_string(entry.change.offset) + ", " + std::to_string(entry.end()) + ") at " +
           to_string(entry.change.where);
  }

  [[noreturn]] static void throw_conflict(const claim& wanted, const claim& holder) {
    throw coherence_error{describe(wanted) + " conflicts with " + describe(holder) +
                          (wanted.races_with(holder)
                               ? ""
                               : ", because this policy cannot give one allocation to host and "
                                 "device at once") +
                          "; end that one first"};
  }

  std::vector<claim> claims_;
  std::size_t held_ = 0;
};

}  // namespace seam::detail
