// The stand-ins are only worth something if they punish misuse, so each test here plants some.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <latch>
#include <thread>
#include <utility>

#include "standin/expect.hpp"

namespace gpu_selftest {

using standin::expect_violation;
constexpr auto poison = static_cast<char>(standin::poison);

struct rig {
  standin::scoped_machine machine{{.latency_us = -1, .atom = 256, .coherent = false}};
  cudaStream_t stream = nullptr;
  char* device = nullptr;
  char* pinned = nullptr;

  rig() {
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc(reinterpret_cast<void**>(&device), 64);
    cudaMallocHost(reinterpret_cast<void**>(&pinned), 64);
  }
  rig(const rig&) = delete;
  ~rig() {
    cudaDeviceSynchronize();
    cudaFree(device);
    cudaFreeHost(pinned);
    cudaStreamDestroy(stream);
    CHECK(standin::handle_summary().empty());
  }

  char fetch(cudaStream_t through) const {
    cudaMemcpyAsync(pinned, device, 1, cudaMemcpyDefault, through);
    cudaStreamSynchronize(through);
    return *pinned;
  }
};

TEST_CASE_METHOD(rig, "a stream that does not wait for another reads stale memory") {
  cudaMemsetAsync(device, 7, 64, stream);
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  CHECK(fetch(nullptr) == poison);
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(nullptr, event, 0);
  cudaEventDestroy(event);
  CHECK(fetch(nullptr) == 7);
}

TEST_CASE_METHOD(rig, "the legacy stream orders blocking streams only") {
  cudaStream_t blocking = nullptr;
  cudaStreamCreate(&blocking);
  cudaMemset(device, 7, 64);
  CHECK(fetch(stream) == poison);
  CHECK(fetch(blocking) == 7);
  cudaStreamDestroy(blocking);
}

TEST_CASE_METHOD(rig, "a wait for a blocking stream does not cover the legacy stream's work") {
  cudaStream_t blocking = nullptr;
  cudaStreamCreate(&blocking);
  cudaMemset(device, 7, 64);
  CHECK(cudaStreamQuery(blocking) == cudaSuccess);
  CHECK(cudaStreamSynchronize(blocking) == cudaSuccess);
  CHECK(fetch(stream) == poison);
  cudaStreamDestroy(blocking);
}

TEST_CASE_METHOD(rig, "an event on a blocking stream marks the legacy stream's work too") {
  cudaStream_t blocking = nullptr;
  cudaStreamCreate(&blocking);
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaMemset(device, 7, 64);
  cudaEventRecord(event, blocking);
  cudaStreamSynchronize(blocking);
  CHECK(fetch(stream) == poison);
  cudaEventSynchronize(event);
  CHECK(fetch(stream) == 7);
  cudaMemsetAsync(device, 8, 64, blocking);
  CHECK(fetch(nullptr) == 8);
  cudaEventDestroy(event);
  cudaStreamDestroy(blocking);
}

TEST_CASE_METHOD(rig, "work on the legacy stream spoils the capture of a blocking stream") {
  cudaStream_t blocking = nullptr;
  cudaStreamCreate(&blocking);
  cudaGraph_t graph = nullptr;
  cudaStreamCaptureStatus status{};
  cudaStreamBeginCapture(blocking, cudaStreamCaptureModeRelaxed);
  SECTION("a question does not") {
    CHECK(cudaStreamIsCapturing(nullptr, &status) == cudaErrorStreamCaptureImplicit);
    CHECK(cudaStreamEndCapture(blocking, &graph) == cudaSuccess);
    cudaGraphDestroy(graph);
  }
  SECTION("a memset does") {
    CHECK(cudaMemset(device, 7, 64) == cudaErrorStreamCaptureImplicit);
    CHECK(cudaStreamEndCapture(blocking, &graph) == cudaErrorStreamCaptureInvalidated);
  }
  cudaGetLastError();
  cudaStreamDestroy(blocking);
}

TEST_CASE_METHOD(rig, "misuse of memory and of host functions is reported") {
  SECTION("a copy past the end") {
    CHECK(cudaMemcpy(device + 1, pinned, 64, cudaMemcpyDefault) == cudaErrorInvalidValue);
    expect_violation("past its allocation");
  }
  SECTION("a memset of ordinary memory") {
    char ordinary = 0;
    CHECK(cudaMemset(&ordinary, 0, 1) == cudaErrorInvalidValue);
    expect_violation("malloc memory");
  }
  SECTION("a free before a queued copy") {
    cudaMemcpyAsync(pinned, device, 64, cudaMemcpyDefault, stream);
    cudaFree(std::exchange(device, nullptr));
    cudaStreamSynchronize(stream);
    expect_violation("released before");
  }
  SECTION("a free before a queued kernel") {
    cudaLaunchHostFunc(stream, [](void* data) { std::memset(data, 1, 1); }, device);
    cudaFree(std::exchange(device, nullptr));
    cudaStreamSynchronize(stream);
    expect_violation("written after its release");
  }
  SECTION("a call from a host function") {
    cudaLaunchHostFunc(stream, [](void*) { cudaFree(nullptr); }, nullptr);
    cudaStreamSynchronize(stream);
    expect_violation("host function");
  }
}

TEST_CASE_METHOD(rig, "calls are counted, and fail on request") {
  standin::reset_calls();
  standin::fail_call(2, "cudaMem*");
  CHECK(cudaMemset(device, 1, 1) == cudaSuccess);
  CHECK(cudaStreamSynchronize(nullptr) == cudaSuccess);
  CHECK(cudaMemsetAsync(device, 2, 1, stream) == cudaErrorUnknown);
  CHECK(standin::stop_failing() == "cudaMemsetAsync");
  CHECK(standin::calls("cudaMemset|cudaStream*") == 2);
  CHECK(fetch(stream) == 1);
  cudaLaunchHostFunc(stream, [](void*) { standin::lose_device(); }, nullptr);
  CHECK(cudaStreamSynchronize(stream) == cudaErrorLaunchFailure);
}

TEST_CASE_METHOD(rig, "no kernel is still running when a call reports a lost device") {
  std::latch begun{1};
  std::atomic<bool> ended{false};
  const std::jthread kernel{[&] {
    const standin::device_work running;
    begun.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    ended = static_cast<bool>(running);
  }};
  begun.wait();
  standin::lose_device_at_call(1);
  CHECK(cudaStreamQuery(stream) == cudaErrorLaunchFailure);
  CHECK(ended);
  CHECK_FALSE(standin::device_work{});
}

#define VK(name) reinterpret_cast<PFN_##name>(lookup(nullptr, #name))

TEST_CASE_METHOD(rig, "shared Vulkan memory needs rounded flushes and an orderly end") {
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW);
  const auto lookup =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(loader, "vkGetInstanceProcAddr"));
  VkInstance instance = nullptr;
  VK(vkCreateInstance)(nullptr, nullptr, &instance);
  std::uint32_t count = 3;
  VkPhysicalDevice physical[3];
  VK(vkEnumeratePhysicalDevices)(instance, &count, physical);
  const char* extension = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
  VkDeviceCreateInfo wanted{};
  wanted.queueCreateInfoCount = wanted.enabledExtensionCount = 1;
  wanted.ppEnabledExtensionNames = &extension;
  VkDevice gpu = nullptr;
  VK(vkCreateDevice)(physical[2], &wanted, nullptr, &gpu);
  const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, {}, 1};
  const VkMemoryAllocateInfo request{{}, &exported, 1000, 2};
  VkDeviceMemory memory = nullptr;
  REQUIRE(VK(vkAllocateMemory)(gpu, &request, nullptr, &memory) == VK_SUCCESS);
  char* host = nullptr;
  VK(vkMapMemory)(gpu, memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&host));

  cudaExternalMemoryHandleDesc file{};
  file.type = cudaExternalMemoryHandleTypeOpaqueFd;
  file.size = 1000;
  const VkMemoryGetFdInfoKHR which{{}, {}, memory, VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  VK(vkGetMemoryFdKHR)(gpu, &which, &file.handle.fd);
  cudaExternalMemory_t imported = nullptr;
  REQUIRE(cudaImportExternalMemory(&imported, &file) == cudaSuccess);
  const cudaExternalMemoryBufferDesc all{0, 1000, 0, {}};
  char* shared = nullptr;
  cudaExternalMemoryGetMappedBuffer(reinterpret_cast<void**>(&shared), imported, &all);

  host[999] = 5;
  VkMappedMemoryRange range{{}, {}, memory, 999, 1};
  VK(vkFlushMappedMemoryRanges)(gpu, 1, &range);
  expect_violation("rounded");
  CHECK(shared[999] == poison);
  range = {{}, {}, memory, 768, 232};
  VK(vkFlushMappedMemoryRanges)(gpu, 1, &range);
  CHECK(shared[999] == 5);
  host[998] = 6;
  VK(vkInvalidateMappedMemoryRanges)(gpu, 1, &range);
  CHECK(host[998] == poison);

  cudaDestroyExternalMemory(imported);
  expect_violation("freed first");
  cudaSetDevice(1);
  cudaFree(shared);
  expect_violation("context is not current");
  cudaSetDevice(0);
  cudaDestroyExternalMemory(imported);
  VK(vkFreeMemory)(gpu, memory, nullptr);
  VK(vkDestroyDevice)(gpu, nullptr);
  VK(vkDestroyInstance)(instance, nullptr);
  dlclose(loader);
}

#undef VK

}  // namespace gpu_selftest
