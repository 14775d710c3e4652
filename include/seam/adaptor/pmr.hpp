#pragma once

#include <cstddef>
#include <memory_resource>
#include <utility>

#include <seam/memory/allocator.hpp>
#include <seam/memory/basic_policy.hpp>
#include <seam/memory/lend.hpp>

namespace seam {

/// A `std::pmr::memory_resource` of memory that belongs to the host until it is lent. Any thread
/// may use it. As with every resource, it must outlive its containers. Two resources are equal if
/// their policies are; under `-fno-rtti`, a resource equals only itself.
template <backend B>
class memory_resource final : public std::pmr::memory_resource {
 public:
  /// Allocates from `from`. `checked` names `where` as the place of the allocations.
  explicit memory_resource(const B& from, source_site where = source_site::here()) noexcept
      : policy_{from}, where_{where} {}

  /// The policy that it allocates from.
  [[nodiscard]] const B& policy() const noexcept { return policy_; }

 private:
  // The standard wants a pointer that can be freed even for no bytes.
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    void* const memory = policy_.allocate(bytes != 0 ? bytes : 1, alignment, where_);
    detail::just_allocated = {this, memory};
    return memory;
  }

  void do_deallocate(void* pointer, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    detail::free_or_report(detail::internals::of(policy_), pointer, this);
  }

  [[nodiscard]] bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override {
#if defined(__cpp_rtti)
    const auto* const alike = dynamic_cast<const memory_resource*>(&other);
    return alike != nullptr && alike->policy_ == policy_;
#else
    return this == &other;
#endif
  }

  B policy_;
  source_site where_;
};

/// Lends the elements of a `std::pmr` container, whose type no longer names the policy. They may
/// come from `from` through another resource, such as an arena; where the policy is not splittable,
/// the arena's whole block is then off limits to the host during the loan.
/// @throws std::invalid_argument if they do not come from `from`.
/// @throws coherence_error, error
template <backend B, host_range R, access_tag A>
[[nodiscard]] auto lend(const memory_resource<B>& from, R&& elements, A access,
                        source_site where = source_site::here()) {
  return lend(from.policy(), std::forward<R>(elements), access, where);
}

}  // namespace seam
