#pragma once

#include <utility>

#include <seam/host/detail/host_driver.hpp>
#include <seam/host/host_options.hpp>
#include <seam/memory/basic_policy.hpp>

namespace seam {

/// CPU memory, whose "device" is the CPU: a kernel is any code that runs during the loan.
class host : public basic_policy<detail::host_driver> {
 public:
  /// Ordinary memory, aligned to a cache line.
  host() : host{host_options{}} {}

  /// @throws std::invalid_argument if the alignment is not a power of two.
  /// @throws unsupported if the kernel refuses the node or transparent huge pages.
  explicit host(const host_options& options) : basic_policy{std::in_place, options} {}

  /// This policy: the CPU has one queue.
  [[nodiscard]] host on(host_queue /*other*/) const noexcept { return *this; }
};

static_assert(pointer_backend<host> && splittable_backend<host> && adopting_backend<host>);

}  // namespace seam
