#pragma once

#include <cstdint>

#if defined(SEAM_NVTX) && SEAM_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

// Ranges for a profiler's timeline. Without SEAM_NVTX they are empty objects.
namespace seam::detail {

#if defined(SEAM_NVTX) && SEAM_NVTX

inline constexpr bool tracing = true;

/// Marks its own lifetime on this thread, in the NVTX domain "seam".
class trace_range {
 public:
  explicit trace_range(const char* name) noexcept { push(name, NVTX_PAYLOAD_UNKNOWN, 0); }
  trace_range(const char* name, std::uint64_t payload) noexcept {
    push(name, NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, payload);
  }

  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range() { nvtxDomainRangePop(domain()); }

 private:
  static nvtxDomainHandle_t domain() noexcept {
    static auto* const made = nvtxDomainCreateA("seam");
    return made;
  }

  static void push(const char* name, nvtxPayloadType_t type, std::uint64_t payload) noexcept {
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = sizeof range;
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = name;
    range.payloadType = type;
    range.payload.ullValue = payload;
    nvtxDomainRangePushEx(domain(), &range);
  }
};

#else

inline constexpr bool tracing = false;

class trace_range {
 public:
  [[gnu::always_inline]] explicit trace_range(const char* /*name*/) noexcept {}
  [[gnu::always_inline]] trace_range(const char* /*name*/, std::uint64_t /*payload*/) noexcept {}
  // With a trivial one, compilers would warn of an unused variable.
  [[gnu::always_inline]] ~trace_range() {}
};

#endif

}  // namespace seam::detail
