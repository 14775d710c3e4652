// Plants each misuse that the strict layer exists to catch. The real runtime forgives them all.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
#include <cstring>

#include "standin/expect.hpp"

namespace opencl_selftest {

using standin::expect_violation;
constexpr auto poison = static_cast<char>(standin::poison);

struct rig {
  standin::scoped_machine machine{{.latency_us = -1}};
  cl::Context context{CL_DEVICE_TYPE_CPU};
  cl::CommandQueue queue;
  cl::Buffer buffer;
  cl::Kernel follow;

  rig() {
    if (context() == nullptr) SKIP("no OpenCL CPU device");
    queue = cl::CommandQueue{context};
    buffer = cl::Buffer{context, CL_MEM_ALLOC_HOST_PTR, 1024};
    const cl::Program program{context,
                              "kernel void follow(global char* p) { if (p[0] == 1) p[1] = "
                              "**(global char* global*)(p + 8); }"};
    REQUIRE(program.build() == CL_SUCCESS);
    follow = cl::Kernel{program, "follow"};
  }
  rig(const rig&) = delete;
  ~rig() { queue.finish(); }

  [[nodiscard]] char* map(cl_map_flags flags, std::size_t bytes = 16) const {
    return static_cast<char*>(queue.enqueueMapBuffer(buffer, CL_TRUE, flags, 0, bytes));
  }
  void unmap(void* address) const { queue.enqueueUnmapMemObject(buffer, address); }
  cl_int launch() const { return queue.enqueueNDRangeKernel(follow, 0, 1); }
  [[nodiscard]] char* svm(cl_svm_mem_flags flags = 0) const {
    auto* block = static_cast<char*>(clSVMAlloc(context(), CL_MEM_READ_WRITE | flags, 16, 0));
    if (block == nullptr) SKIP("no SVM");
    return block;
  }
  void free(void* block) const {
    queue.finish();
    clSVMFree(context(), block);
  }
};

TEST_CASE_METHOD(rig, "a mapping is a separate copy at a new address") {
  char* first = map(CL_MAP_WRITE);
  *first = 5;
  unmap(first);
  CHECK(*first == poison);
  char* second = map(CL_MAP_READ);
  CHECK(second != first);
  CHECK(*second == 5);
  *second = 6;
  unmap(second);
  char* third = map(CL_MAP_WRITE);
  CHECK(*third == 5);
  unmap(third);
  char* dropped = map(CL_MAP_WRITE_INVALIDATE_REGION);
  CHECK(*dropped == poison);
  unmap(dropped);
  CHECK(standin::live_handles("cl_mapping") == 0);
}

TEST_CASE_METHOD(rig, "USE_HOST_PTR keeps the address and still needs maps") {
  char storage[16] = {3};
  buffer = cl::Buffer{context, CL_MEM_USE_HOST_PTR, sizeof storage, storage};
  queue.enqueueFillBuffer(buffer, char{4}, 0, 16);
  queue.finish();
  CHECK(storage[0] == 3);
  CHECK(map(CL_MAP_WRITE) == &storage[0]);
  CHECK(storage[0] == 4);
  unmap(storage);
  CHECK(storage[0] == poison);
  buffer = cl::Buffer{};
  expect_violation("storage is still in use");
}

TEST_CASE_METHOD(rig, "commands complete late") {
  char result = 0;
  queue.enqueueReadBuffer(buffer, CL_FALSE, 0, 1, &result);
  queue.flush();
  const cl::CommandQueue other{context};
  other.finish();
  CHECK(result == 0);
  queue.finish();
  CHECK(result == poison);
}

TEST_CASE_METHOD(rig, "invalid arguments are reported") {
  char host[16] = {};
  const cl::Buffer needless{context, CL_MEM_ALLOC_HOST_PTR, sizeof host, host};
  expect_violation("host pointer");
  const cl::Buffer both{context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, sizeof host, host};
  expect_violation("exclude each other");
  const cl::Buffer empty{context, CL_MEM_READ_WRITE, 0};
  expect_violation("size 0");
  CHECK(map(CL_MAP_READ, 0) == nullptr);
  expect_violation("size 0");
  CHECK(map(CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION) == nullptr);
  expect_violation("combines with nothing");
  unmap(host);
  expect_violation("not mapped");
  const cl_buffer_region odd{1, 8};
  buffer.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &odd);
  expect_violation("base alignment");
  queue.enqueueReadBufferRect(buffer, CL_TRUE, {}, {}, {4, 1, 0}, 0, 0, 0, 0, host);
  expect_violation("zero extent");
  clEnqueueFillBuffer(queue(), buffer(), host, 12, 0, 24, 0, nullptr, nullptr);
  expect_violation("power of two");
  standin::settings().svm_capabilities = 0;
  CHECK(clSVMAlloc(context(), CL_MEM_READ_WRITE, 16, 0) == nullptr);
  expect_violation("capability");
}

TEST_CASE_METHOD(rig, "missing unmaps, waits and flushes are reported") {
  const cl::CommandQueue other{context, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  follow.setArg(0, buffer);
  SECTION("a kernel on a partly mapped buffer") {
    char* held = map(CL_MAP_READ);
    launch();
    expect_violation("a part is mapped");
    unmap(held);
  }
  SECTION("a kernel on another queue than the unmap") {
    unmap(map(CL_MAP_WRITE));
    other.enqueueNDRangeKernel(follow, 0, 1);
    expect_violation("after an unmap");
  }
  SECTION("a map behind a kernel on an out-of-order queue") {
    other.enqueueNDRangeKernel(follow, 0, 1);
    unmap(other.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ, 0, 16));
    expect_violation("after earlier work");
  }
  SECTION("a wait for an unflushed queue") {
    std::vector<cl::Event> marker(1);
    queue.enqueueMarkerWithWaitList(nullptr, marker.data());
    other.enqueueBarrierWithWaitList(&marker);
    expect_violation("not flushed");
  }
  SECTION("a release while mapped") {
    CHECK(map(CL_MAP_READ) != nullptr);
    buffer = cl::Buffer{};
    expect_violation("still mapped");
  }
  other.finish();
}

TEST_CASE_METHOD(rig, "coarse-grained SVM is poison unless mapped or declared") {
  char* head = svm();
  char* tail = svm();
  queue.enqueueMapSVM(head, CL_TRUE, CL_MAP_WRITE, 16);
  queue.enqueueMapSVM(tail, CL_TRUE, CL_MAP_WRITE, 16);
  *head = 1;
  std::memcpy(head + 8, &tail, sizeof tail);
  *tail = 9;
  queue.enqueueUnmapSVM(head);
  queue.enqueueUnmapSVM(tail);
  queue.finish();
  CHECK(*tail == poison);
  clSetKernelArgSVMPointer(follow(), 0, head);
  for (const char expected : {poison, char{9}}) {
    launch();
    queue.enqueueMapSVM(head, CL_TRUE, CL_MAP_READ, 16);
    CHECK(head[1] == expected);
    queue.enqueueUnmapSVM(head);
    follow.setSVMPointers(std::vector<void*>{tail});
  }
  *tail = 0;
  free(tail);
  expect_violation("without a map");
  free(head);
  follow.setArg(0, buffer);
  CHECK(launch() == CL_INVALID_KERNEL_ARGS);
  expect_violation("was freed");
}

TEST_CASE_METHOD(rig, "fine-grained SVM must be declared, and outlive its work") {
  char* head = svm(CL_MEM_SVM_FINE_GRAIN_BUFFER);
  char* tail = svm(CL_MEM_SVM_FINE_GRAIN_BUFFER);
  std::memcpy(head + 8, &tail, sizeof tail);
  clSetKernelArgSVMPointer(follow(), 0, head);
  follow.setSVMPointers(std::vector<void*>{tail});
  follow.setSVMPointers(std::vector<void*>{head});
  launch();
  expect_violation("not declared");
  clSVMFree(context(), head);
  expect_violation("does not wait");
  free(tail);
}

TEST_CASE_METHOD(rig, "a sub-buffer is kept while its kernel and its parent are in use") {
  const cl_buffer_region first{0, 16};
  for (const bool waits : {true, false}) {
    {
      const cl::Buffer part = buffer.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &first);
      follow.setArg(0, part);
      launch();
    }
    if (waits) queue.finish();
    CHECK(standin::take_violations().empty());
    queue.enqueueFillBuffer(buffer, 0, 0, 16);
  }
  expect_violation("last reference to a sub-buffer");
}

TEST_CASE_METHOD(rig, "a buffer's first use can be where its allocation fails") {
  standin::fail_call(1);
  CHECK(queue.enqueueFillBuffer(buffer, 0, 0, 16) == CL_MEM_OBJECT_ALLOCATION_FAILURE);
  CHECK(standin::stop_failing() == "clEnqueueFillBuffer");
}

}  // namespace opencl_selftest
