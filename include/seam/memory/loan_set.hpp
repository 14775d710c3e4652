#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <seam/memory/access.hpp>
#include <seam/memory/lend.hpp>

namespace seam {

/// The loans of all the blocks of a policy, as `lend_all` makes them.
template <pointer_backend B>
class loan_set {
 public:
  /// The number of blocks.
  [[nodiscard]] std::size_t size() const noexcept { return loans_.size(); }

  /// The policy whose blocks they are.
  [[nodiscard]] const B& policy() const noexcept { return policy_; }

  /// The blocks' addresses on the device.
  [[nodiscard]] std::span<void* const> addresses() const& noexcept { return addresses_; }

  /// The list of a temporary takes its loans over.
  [[nodiscard]] detail::owning_view<std::span<void* const>, loan_set> addresses() && noexcept {
    return {addresses(), std::move(*this)};
  }

  /// The kernels' address for a host pointer into one of the blocks, such as a list's head. Any
  /// other pointer, null included, comes back as it is.
  template <class T>
  [[nodiscard]] T* on_device(T* pointer) const noexcept {
    const std::uintptr_t address = detail::address_of(pointer);
    auto found = moved_.upper_bound(address);
    if (found == moved_.begin()) return pointer;
    const auto& [start, block] = *--found;
    if (address - start >= block.size()) return pointer;
    return reinterpret_cast<T*>(block.data() + (address - start));
  }

  /// Ends the loans early.
  /// @throws error if the driver or the work failed; the loans not yet ended then still stand.
  void give_back() {
    for (; !loans_.empty(); loans_.pop_back(), addresses_.pop_back()) loans_.back().end();
    moved_.clear();
  }

 private:
  friend detail::internals;

  loan_set(const B& from, access_mode mode, source_site where) : policy_{from} {
    if (driver_traits<detail::driver_of<B>>::moves_memory) {
      throw unsupported{
          "lend_all: this policy's buffers move between loans, so a stored pointer would lead "
          "nowhere; store indices and lend each buffer, or allocate these from its upstream"};
    }
    auto& owner = detail::internals::of(from);
    std::vector<detail::block_of<B>*> blocks;
    owner.index.visit_all([&](detail::block_of<B>& found, std::uintptr_t start) {
      if (found.live && start == detail::address_of(owner.driver.device(found.memory))) {
        blocks.push_back(&found);
      }
    });
    for (detail::block_of<B>* const each : blocks) note_address(*each);
    loans_.reserve(blocks.size());
    addresses_.reserve(blocks.size());
    for (detail::block_of<B>* const each : blocks) {
      loans_.push_back(detail::begin_loan(
          *each,
          {.bytes = each->bytes, .mode = mode, .whole = true, .linked = true, .where = where}));
      addresses_.push_back(owner.driver.device(each->memory));
    }
  }

  void note_address(detail::block_of<B>& lent) {
    std::byte* const device = lent.owner.driver.device(lent.memory);
    if (lent.host == nullptr || lent.host == device) return;
    if (!driver_traits<detail::driver_of<B>>::translates(lent.owner.driver, lent.memory)) {
      throw unsupported{
          "lend_all: kernels know this policy's containers by other addresses than the host does, "
          "so a stored pointer would lead to the wrong copy; use cl_svm or cuda_pinned, or store "
          "indices and lend each container"};
    }
    moved_.emplace(detail::address_of(lent.host), std::span{device, lent.bytes.load()});
  }

  B policy_;
  std::map<std::uintptr_t, std::span<std::byte>> moved_;  // By host address, where that differs.
  std::vector<detail::guard> loans_;
  std::vector<void*> addresses_;
};

/// Lends every live block of `from`, so that a kernel can follow the pointers between them. No
/// thread may free one of the blocks during the call.
/// @throws unsupported if host and device know one of its containers by different addresses, or
/// if its buffers may move.
/// @throws coherence_error if a guard that conflicts with `access` is held; nothing is then lent.
/// @throws error
template <pointer_backend B, access_tag A>
[[nodiscard]] loan_set<B> lend_all(const B& from, A /*access*/,
                                   source_site where = source_site::here()) {
  return detail::internals::make<loan_set<B>>(from, A::mode, where);
}

}  // namespace seam
