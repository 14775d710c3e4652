#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>

#include <seam/memory/error.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/ipc_handle.hpp>
#include <seam/shape/size.hpp>

// The parts of `export_ipc` and `import_ipc` that do not depend on the element.
namespace seam::detail {

/// A runtime's calls between processes. They throw on failure, and need a scope.
template <class Api>
struct ipc_calls;

/// Whether the runtime has events that order work between processes.
template <class Api>
concept shares_events = requires { ipc_calls<Api>::create_event(); };

/// Fills in where the memory at `start` lies. Needs a scope.
template <class Api, class Policy>
void export_allocation(ipc_fields& fields, std::byte* start, const Policy& policy) {
  using calls = ipc_calls<Api>;
  if (Api::kind_of(start, 1) != memory_kind::device) {
    throw unsupported{"export_ipc: this buffer of " + policy.info().name +
                      " lies in host memory, and only the device's own can be exported; " +
                      calls::remedy};
  }
  try {
    const std::span<std::byte> allocation = calls::allocation_of(start);
    fields.allocation = calls::export_memory(allocation.data());
    fields.allocation_bytes = allocation.size();
    fields.offset = static_cast<std::size_t>(start - allocation.data());
  } catch (const error& failure) {
    if (!calls::refuses_memory(failure.code())) throw;
    throw unsupported{failure.call(), failure.code(), failure.code_name(),
                      "this buffer of " + policy.info().name +
                          " is not plain device memory, and the runtime exports none that is "
                          "managed, stream-ordered, Vulkan's or imported; " +
                          calls::remedy};
  }
}

/// Whether this driver, or one under it, lets different buffers use the same allocation.
template <class Driver>
bool shares_allocations(const Driver& driver) noexcept {
  if constexpr (requires { driver.shares_allocations(); }) {
    if (driver.shares_allocations()) return true;
  }
  if constexpr (requires { driver.upstream(); }) {
    return shares_allocations(driver.upstream().driver());
  } else {
    return false;
  }
}

/// Refuses a buffer whose allocation holds other data too. `wrapped` says that the user allocated
/// it, so that every other byte is somebody else's.
template <class Policy>
void require_own_allocation(const ipc_fields& fields, std::size_t alignment, bool wrapped,
                            const Policy& policy) {
  // A buffer that seam allocated is padded for its alignment, and by the canaries of `checked`.
  constexpr std::size_t room_for_canaries = 1024;
  const std::size_t padding = wrapped ? 0 : alignment + room_for_canaries;
  const bool pooled = !wrapped && shares_allocations(policy.driver());
  if (!pooled && fields.allocation_bytes <= fields.bytes + padding) return;
  throw unsupported{"export_ipc: these " + std::to_string(fields.bytes) + " bytes of " +
                    policy.info().name + " lie in an allocation of " +
                    std::to_string(fields.allocation_bytes) +
                    " that other data may use too, and an importer could read and write all of it; "
                    "export a buffer that is neither pooled nor a part of wrapped memory, or pass "
                    "seam::ipc_exposure::whole_allocation"};
}

/// Checks what can be checked of a handle without the runtime.
template <class Api>
void check_handle(const ipc_fields& fields, std::size_t element_bytes, bool as_bytes) {
  if (fields.format != ipc_calls<Api>::format) {
    throw std::invalid_argument{std::string{"import_ipc: export_ipc did not make this handle on "} +
                                ipc_calls<Api>::name + "; check that all " +
                                std::to_string(sizeof fields) + " bytes of it were received"};
  }
  if (!as_bytes && fields.element_bytes != element_bytes) {
    throw std::invalid_argument{"import_ipc: the exported elements have " +
                                std::to_string(fields.element_bytes) + " bytes, but these have " +
                                std::to_string(element_bytes) +
                                "; ask for the exporter's type, or for std::byte"};
  }
  if (fields.bytes % element_bytes != 0) {
    throw std::invalid_argument{"import_ipc: the handle's " + std::to_string(fields.bytes) +
                                " bytes are no whole number of elements; check how it was sent"};
  }
}

/// Another process's allocation, and its event if any, which stay open while this lives.
template <class Api>
class ipc_import {
  using calls = ipc_calls<Api>;

 public:
  ipc_import(const typename Api::place& place, const ipc_fields& fields, std::size_t alignment) {
    const typename Api::scope inside{place};
    try {
      memory_ = {place, calls::open_memory(fields.allocation)};
      if constexpr (shares_events<Api>) event_ = {place, calls::open_event(fields.event)};
    } catch (const error& failure) {
      throw error{failure.call(), failure.code(), failure.code_name(),
                  "import a handle in another process of the same machine, on the exporter's "
                  "device or a peer of it, while the exported buffer lives"};
    }
    const std::span<std::byte> allocation = calls::allocation_of(memory_.get());
    const auto room =
        allocation.size() - static_cast<std::size_t>(memory_.get() - allocation.data());
    if (fields.offset > room || fields.bytes > room - fields.offset) {
      throw std::invalid_argument{"import_ipc: the handle's " + std::to_string(fields.bytes) +
                                  " bytes do not lie within its allocation of " +
                                  std::to_string(room) + "; check how it was sent"};
    }
    start_ = memory_.get() + fields.offset;
    if (address_of(start_) % alignment != 0) {
      throw std::invalid_argument{"import_ipc: the exported elements are not aligned to " +
                                  std::to_string(alignment) +
                                  " bytes; ask for the exporter's type, or for std::byte"};
    }
  }

  [[nodiscard]] std::byte* start() const noexcept { return start_; }
  [[nodiscard]] typename Api::event event() const noexcept { return event_.get(); }

 private:
  api_handle<Api, std::byte*, &calls::close_memory> memory_;
  owned_event<Api> event_;
  std::byte* start_ = nullptr;
};

}  // namespace seam::detail
