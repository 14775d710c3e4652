#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <seam/core/access.hpp>
#include <seam/core/lend.hpp>

namespace seam {

/// The loans of all the blocks of a policy, as `lend_all` makes them.
template <pointer_backend B>
class loan_set {
 public:
  /// The number of blocks.
  [[nodiscard]] std::size_t size() const noexcept { return loans_.size(); }

  /// The blocks' addresses on the device.
  [[nodiscard]] std::span<void* const> addresses() const noexcept { return addresses_; }

  /// The kernels' address for a host pointer into one of the blocks, such as a list's head. Any
  /// other pointer, null included, comes back as it is.
  template <class T>
  [[nodiscard]] T* on_device(T* pointer) const noexcept {
    for (std::size_t i = 0; i < loans_.size(); ++i) {
      const auto& lent = *static_cast<const detail::block_of<B>*>(loans_[i].block());
      const std::size_t offset = detail::address_of(pointer) - detail::address_of(lent.host);
      if (lent.host != nullptr && offset < lent.bytes) {
        return reinterpret_cast<T*>(static_cast<std::byte*>(addresses_[i]) + offset);
      }
    }
    return pointer;
  }

  /// Ends the loans early.
  /// @throws error if the driver or the work failed; the loans not yet ended then still stand.
  void give_back() {
    for (; !loans_.empty(); loans_.pop_back(), addresses_.pop_back()) loans_.back().end();
  }

 private:
  friend detail::internals;

  loan_set(const B& from, access_mode mode, source_site where) {
    auto& owner = detail::internals::of(from);
    std::vector<detail::block_of<B>*> blocks;
    owner.index.visit_all([&](detail::block_of<B>& found, std::uintptr_t start) {
      if (found.live && start == detail::address_of(owner.driver.device(found.memory))) {
        blocks.push_back(&found);
      }
    });
    loans_.reserve(blocks.size());
    addresses_.reserve(blocks.size());
    for (detail::block_of<B>* const each : blocks) {
      loans_.push_back(detail::begin_loan(
          *each,
          {.bytes = each->bytes, .mode = mode, .whole = true, .linked = true, .where = where}));
      addresses_.push_back(owner.driver.device(each->memory));
    }
  }

  std::vector<detail::guard> loans_;
  std::vector<void*> addresses_;
};

/// Lends every live block of `from`, so that a kernel can follow the pointers between them. That
/// needs a policy whose host and device addresses are the same. No thread may free one of the
/// blocks during the call.
/// @throws coherence_error if a guard that conflicts with `access` is held; nothing is then lent.
/// @throws error
template <pointer_backend B, access_tag A>
[[nodiscard]] loan_set<B> lend_all(const B& from, A /*access*/,
                                   source_site where = source_site::here()) {
  return detail::internals::make<loan_set<B>>(from, A::mode, where);
}

}  // namespace seam
