#pragma once

#if defined(__linux__)

#include <utility>

#include <seam/adaptor/detail/checked_driver.hpp>
#include <seam/memory/basic_policy.hpp>

namespace seam {

/// The coherence sanitizer: a policy that gives the host a separate, protected copy of each block,
/// so that code which works only where memory is unified fails everywhere. It needs Linux.
///
/// A stray access ends the program with a report on standard error, which names the places of the
/// allocation and of the guard. These are stray:
/// - a touch of a container while it is lent, or after it has freed the memory;
/// - a use of a `mapped_span`'s memory after the guard has ended;
/// - a write through a `read_only` guard;
/// - a write past the end, by the host or by a kernel.
///
/// A double or foreign free, and each block left when the policy or the program ends, goes to the
/// error handler as a `coherence_error`. What an `overwrite` guard hands out is filled with 0xFF.
///
/// Put it outside a pool, as `checked<pool<B>>`, so that it sees every allocation and every free.
template <backend B>
class checked : public basic_policy<detail::checked_driver<B>> {
 public:
  /// Checks what is allocated through this policy, and nothing that `adapted` itself is asked for.
  /// @throws std::bad_alloc
  explicit checked(const B& adapted) : checked::basic_policy{std::in_place, adapted} {}

  /// The same adaptor over `upstream().on(queue)`, and throws what that throws.
  [[nodiscard]] checked on(const queue_of<B>& queue) const
    requires multi_queue_backend<B>
  {
    return checked{upstream().on(queue)};
  }

  /// The policy under this one.
  [[nodiscard]] const B& upstream() const noexcept { return this->driver().upstream(); }
};

}  // namespace seam

#else

namespace seam {

template <class B>
struct checked {
  static_assert(sizeof(B) == 0, "seam::checked needs Linux; use the policy without it");
  explicit checked(const B& adapted);
};

}  // namespace seam

#endif
