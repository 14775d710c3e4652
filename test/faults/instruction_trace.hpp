#pragma once

#if defined(__x86_64__) && defined(__linux__)

#include <ucontext.h>

#include <csignal>

namespace faults {

/// How often `work` executes a store fence on this thread. No stand-in can tell a missing one from
/// its effects, so the thread is stepped through one instruction at a time. Returns -1 if the
/// machine does not step, as under an emulator.
template <class Work>
int store_fences_in(Work work) {
  static volatile std::sig_atomic_t fences = 0;
  static volatile std::sig_atomic_t stepped = 0;
  fences = 0;
  stepped = 0;
  struct sigaction tracer{};
  struct sigaction before{};
  tracer.sa_flags = SA_SIGINFO;
  tracer.sa_sigaction = [](int, siginfo_t*, void* context) {
    const auto next = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
    const auto* code = reinterpret_cast<const unsigned char*>(next);
    const bool sfence_or_mfence = code[0] == 0x0F && code[1] == 0xAE && code[2] >= 0xF0;
    if (sfence_or_mfence) fences = fences + 1;
    stepped = 1;
  };
  sigaction(SIGTRAP, &tracer, &before);
  // The trap flag, changed below the red zone.
  asm volatile("sub $128, %%rsp; pushf; orq $0x100, (%%rsp); popf; add $128, %%rsp" ::
                   : "memory", "cc");
  work();
  asm volatile("sub $128, %%rsp; pushf; andq $~0x100, (%%rsp); popf; add $128, %%rsp" ::
                   : "memory", "cc");
  sigaction(SIGTRAP, &before, nullptr);
  return stepped != 0 ? fences : -1;
}

}  // namespace faults

#endif
