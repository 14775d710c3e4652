#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

#include <seam/platform/anywhere.inc>

// Waiting for a word that another processor writes, on a CPU, an NVIDIA GPU or an AMD GPU. On an
// AMD GPU the compiler's atomics have system scope already.
namespace seam::detail {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
// Older GPUs have no acquire or release. This is defined nowhere, so that its name is the error
// message of a kernel that needs them. A static_assert would also refuse a channel on the host.
extern "C" __attribute__((device)) std::uint64_t
seam_channels_need_sm_70_or_later_so_compile_this_kernel_for_a_newer_arch();
#endif

SEAM_DETAIL_ANYWHERE inline std::uint64_t load_acquire(
    [[maybe_unused]] const std::byte* word) noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
  return seam_channels_need_sm_70_or_later_so_compile_this_kernel_for_a_newer_arch();
#elif defined(__CUDA_ARCH__)
  std::uint64_t value;
  asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
#else
  return __atomic_load_n(reinterpret_cast<const std::uint64_t*>(word), __ATOMIC_ACQUIRE);
#endif
}

SEAM_DETAIL_ANYWHERE inline void store_release([[maybe_unused]] std::byte* word,
                                               [[maybe_unused]] std::uint64_t value) noexcept {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
  seam_channels_need_sm_70_or_later_so_compile_this_kernel_for_a_newer_arch();
#elif defined(__CUDA_ARCH__)
  asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
#else
  __atomic_store_n(reinterpret_cast<std::uint64_t*>(word), value, __ATOMIC_RELEASE);
#endif
}

/// A store that is never torn, and that orders nothing.
SEAM_DETAIL_ANYWHERE inline void store_relaxed(std::byte* word, std::uint64_t value) noexcept {
#if defined(__CUDA_ARCH__)
  asm volatile("st.volatile.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
#else
  __atomic_store_n(reinterpret_cast<std::uint64_t*>(word), value, __ATOMIC_RELAXED);
#endif
}

/// Sets a word to 1, and says whether it was 0. It is atomic among one device's threads only.
SEAM_DETAIL_ANYWHERE inline bool set_first(std::byte* word) noexcept {
#if defined(__CUDA_ARCH__)
  return atomicExch(reinterpret_cast<unsigned*>(word), 1U) == 0;
#else
  return __atomic_exchange_n(reinterpret_cast<unsigned*>(word), 1U, __ATOMIC_RELAXED) == 0;
#endif
}

/// Nanoseconds since some moment in the past.
SEAM_DETAIL_ANYWHERE inline std::uint64_t clock_ns() noexcept {
#if defined(__CUDA_ARCH__)
  std::uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
#elif defined(__HIP_DEVICE_COMPILE__) && __clang_major__ >= 19
  return __builtin_readsteadycounter() * 10;  // Taken to count at 100 MHz.
#elif defined(__HIP_DEVICE_COMPILE__) && (defined(__GFX11__) || defined(__GFX12__))
  // These GPUs have no s_memrealtime, and give the same counter in answer to a message.
  std::uint64_t ticks;
  asm volatile("s_sendmsg_rtn_b64 %0, sendmsg(MSG_RTN_GET_REALTIME)\n\ts_waitcnt lgkmcnt(0)"
               : "=s"(ticks));
  return ticks * 10;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_s_memrealtime() * 10;
#else
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(time.count());
#endif
}

/// The pause between two polls, after `waited_ns` of them. A GPU's thread does not pause.
SEAM_DETAIL_ANYWHERE inline void back_off([[maybe_unused]] std::uint64_t waited_ns) noexcept {
#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
  if (waited_ns < 20'000) return;
  if (waited_ns < 200'000) return std::this_thread::yield();
  const std::uint64_t pause_ns = waited_ns < 8'000'000 ? waited_ns / 8 : 1'000'000;
  std::this_thread::sleep_for(std::chrono::nanoseconds{pause_ns});
#endif
}

}  // namespace seam::detail

#undef SEAM_DETAIL_ANYWHERE
