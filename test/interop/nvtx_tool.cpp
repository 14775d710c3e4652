// A profiler that is linked into the test. NVTX attaches it as it does any other.
#include "nvtx_tool.hpp"

#include <mutex>
#include <set>
#include <utility>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

namespace seam::test::nvtx {
namespace {

std::mutex mutex;
std::vector<std::string> seen;
int still_open = 0;
thread_local std::vector<std::string> stack;

nvtxDomainHandle_t create_domain(const char* name) {
  static std::set<std::string> domains;
  const std::lock_guard lock{mutex};
  return reinterpret_cast<nvtxDomainHandle_t>(
      const_cast<char*>(domains.insert(name).first->data()));
}

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) {
  std::string path = stack.empty() ? reinterpret_cast<const char*>(domain) : stack.back();
  path += std::string{"/"} + range->message.ascii;
  if (range->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64) {
    path += ' ' + std::to_string(range->payload.ullValue);
  }
  stack.push_back(path);
  const std::lock_guard lock{mutex};
  seen.push_back(path);
  ++still_open;
  return 0;
}

int pop(nvtxDomainHandle_t /*domain*/) {
  stack.pop_back();
  const std::lock_guard lock{mutex};
  --still_open;
  return 0;
}

int attach(NvtxGetExportTableFunc_t table_of) {
  const auto* const tables =
      static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable calls = nullptr;
  unsigned count = 0;
  if (tables->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &calls, &count) == 0) return 0;
  const auto hook = [&](NvtxCallbackIdCore2 id, auto* function) {
    *calls[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  hook(NVTX_CBID_CORE2_DomainCreateA, create_domain);
  hook(NVTX_CBID_CORE2_DomainRangePushEx, push);
  hook(NVTX_CBID_CORE2_DomainRangePop, pop);
  return 1;
}

}  // namespace

std::vector<std::string> take_ranges() {
  const std::lock_guard lock{mutex};
  return std::exchange(seen, {});
}

int open_ranges() {
  const std::lock_guard lock{mutex};
  return still_open;
}

}  // namespace seam::test::nvtx

extern "C" {
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = seam::test::nvtx::attach;
}
