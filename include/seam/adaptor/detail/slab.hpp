#pragma once

#include <cstddef>
#include <cstdint>

#include <seam/adaptor/detail/slab_work.hpp>
#include <seam/memory/driver.hpp>
#include <seam/memory/driver_traits.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// One allocation that a pool holds from upstream. A slab for containers stays mapped on the host
/// for its whole life.
template <driver D>
class slab {
 public:
  slab(D& upstream, const allocation_request& request)
      : memory{upstream.allocate(request)},
        bytes{request.bytes},
        alignment{request.alignment},
        home{request.home},
        upstream_{upstream} {
    if constexpr (driver_traits<D>::pointers) address = address_of(upstream.device(memory));
    try {
      if (home == side::host) host = upstream.to_host(memory, lifetime_handover(bytes, nullptr));
    } catch (...) {
      upstream.deallocate(memory);
      throw;
    }
  }

  slab(const slab&) = delete;
  slab& operator=(const slab&) = delete;

  ~slab() {
    insist_on([&] { work.wait(); });
    if (host != nullptr)
      insist_on([&] { upstream_.to_device(memory, lifetime_handover(bytes, host)); });
    upstream_.deallocate(memory);
  }

  typename D::memory memory;
  std::size_t bytes;
  std::size_t alignment;
  side home;
  bool reserved = false;       // Whether `reserve` bought it.
  std::uintptr_t address = 0;  // For kernels, where they take pointers.
  std::byte* host = nullptr;
  slab_work<D> work;

 private:
  D& upstream_;
};

}  // namespace seam::detail
