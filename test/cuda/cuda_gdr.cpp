#include <seam/cuda/cuda_gdr.hpp>

#include <algorithm>
#include <array>
#include <future>
#include <numeric>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/cuda_rig.hpp"

namespace cuda_gdr_test {

using Catch::Matchers::ContainsSubstring;
using seam::cuda_gdr;
using seam::gdr_coherence;
using seam::test::launch_add;
using byte = unsigned char;
using bytes = seam::buffer<byte, cuda_gdr>;

struct rig : seam::test::cuda_machine {
  explicit rig(bool coherent, seam::gdr_options options = {})
      : cuda_machine{coherent}, gpu{seam::test::open_gdr(coherent, std::move(options))} {}

  /// What a kernel finds in `data`.
  [[nodiscard]] std::vector<byte> seen(const bytes& data) const {
    seam::vector<byte, seam::cuda_pinned> out(data.size(), seam::cuda_pinned{gpu.queue()});
    {
      const auto to = seam::lend(out, seam::overwrite);
      const auto from = seam::lend(data, seam::read_only);
      launch_add(gpu.queue(), to.data(), from.data(), from.size(), 0);
    }
    return {out.begin(), out.end()};
  }

  cuda_gdr gpu;
};

TEST_CASE("a worker's writes of 1 to 257 bytes at odd offsets reach the next kernel", "[cuda]") {
  const rig test{GENERATE(true, false), {.limits = seam::gdr_limits{4096, 4096}}};
  bytes data{1024, test.gpu};
  seam::fill(data, 0);
  std::vector<byte> expected(data.size());
  int stale = 0;
  for (std::size_t count = 1; count <= 257; ++count) {
    const std::size_t offset = count * 74 % 700 + 1;
    const std::span part{expected.data() + offset, count};
    std::iota(part.begin(), part.end(), static_cast<byte>(count));
    std::async(std::launch::async, [&] {
      if (count % 3 == 0) return seam::copy(part, data.slice(offset, count));
      auto host = count % 3 == 1 ? data.map(seam::overwrite, offset, count)
                                 : data.map(seam::read_write, offset, count);
      std::copy(part.begin(), part.end(), host.begin());
    }).get();
    stale += test.seen(data) != expected;
  }
  CHECK(stale == 0);
}

TEST_CASE("on non-coherent memory, neighbours keep each other's writes", "[cuda]") {
  const rig test{false, {.limits = seam::gdr_limits{4096, 4096}}};
  CHECK(test.gpu.atom_size() > 1);

  SECTION("two small buffers") {
    bytes first{8, test.gpu};
    bytes second{8, test.gpu};
    auto writing = first.map_direct(seam::overwrite);
    std::fill(writing.begin(), writing.end(), 1);
    cuda_gdr::mapping_of(second).invalidate(0, 8);
    second.map_direct(seam::read_only).unmap();
    writing.unmap();
    CHECK(test.seen(first) == std::vector<byte>(8, 1));
  }
  SECTION("two small blocks of a pool") {
    const seam::pool<cuda_gdr> pooled{test.gpu};
    seam::buffer<byte, seam::pool<cuda_gdr>> first{8, pooled};
    seam::buffer<byte, seam::pool<cuda_gdr>> second{8, pooled};
    auto writing = first.map_direct(seam::overwrite);
    std::fill(writing.begin(), writing.end(), 1);
    second.map_direct(seam::read_only).unmap();
    writing.unmap();
    CHECK(std::ranges::count(first.map(seam::read_only), 1) == 8);
  }
  SECTION("a direct map holds all of its last atom") {
    const std::size_t atom = test.gpu.atom_size();
    bytes data{2 * atom, test.gpu};
    const auto direct = data.map_direct(seam::read_write, 0, 1);
    CHECK(direct.size() == 1);
    CHECK_THROWS_AS(seam::fill(data.slice(atom - 1, 1), 0), seam::coherence_error);
    CHECK_NOTHROW(seam::fill(data.slice(atom, 1), 0));
  }
  SECTION("the host and a kernel within one atom") {
    bytes data{4, test.gpu};
    seam::fill(data, 0);
    auto left = data.map(seam::overwrite, 0, 1);
    left[0] = 1;
    {
      const auto middle = seam::lend(data, seam::read_write, 1, 2);
      launch_add(test.gpu.queue(), middle.data(), middle.data(), 2, 2);
    }
    test.gpu.finish();
    data.map(seam::read_write, 3, 1)[0] = 3;
    left.unmap();
    CHECK(test.seen(data) == std::vector<byte>{1, 2, 2, 3});
  }
}

TEST_CASE("a mapping gives both addresses, and flushes any range", "[cuda]") {
  const bool coherent = GENERATE(true, false);
  const rig test{coherent};
  bytes data{1001, test.gpu};
  const seam::gdr_mapping raw = cuda_gdr::mapping_of(data);
  CHECK(raw.size() == 1001);
  CHECK(raw.coherent() == coherent);
  CHECK((raw.atom_size() == 1) == coherent);
  CHECK(static_cast<void*>(raw.device()) == seam::lend(data, seam::read_write).data());
  const auto start_of = [](const seam::mapped_span<byte>& host) -> void* { return host.data(); };
  CHECK(raw.host() == start_of(data.map_direct(seam::read_write)));
  CHECK(raw.host() == start_of(data.map(seam::overwrite)));
  CHECK(raw.host() != start_of(data.map(seam::read_write)));
  CHECK(test.gpu.mapping_of(raw.device() + 1000).host() == raw.host());

  raw.host()[1000] = std::byte{9};
  raw.flush(1000, 1);
  raw.await_arrival();
  CHECK(test.seen(data)[1000] == 9);
  seam::fill(data, 4);
  CHECK(data.map_direct(seam::read_only)[77] == 4);
  CHECK(std::as_const(data).map_direct(seam::read_only)[77] == 4);
  CHECK(static_cast<const void*>(&std::as_const(data).map_direct(seam::read_only, 256, 1)[0]) ==
        raw.host() + 256);

  CHECK_THROWS_AS(raw.flush(1000, 2), std::out_of_range);
  CHECK_THROWS_AS(raw.invalidate(1002, 0), std::out_of_range);
  CHECK_THROWS_AS(test.gpu.mapping_of(raw.device() + 1001), std::invalid_argument);
  CHECK_THROWS_AS(cuda_gdr::mapping_of(bytes{test.gpu}), std::invalid_argument);
}

TEST_CASE("a container's elements can live in the GPU's memory", "[cuda]") {
  const rig test{true, {.elements = seam::gdr_elements::mapped}};
  seam::vector<byte, cuda_gdr> gains(64, 3, test.gpu);
  CHECK(static_cast<void*>(test.gpu.mapping_of(gains.data()).host()) == gains.data());
  {
    const auto loan = seam::lend(gains, seam::read_write);
    launch_add(test.gpu.queue(), loan.data(), loan.data(), loan.size(), 1);
  }
  CHECK(std::count(gains.begin(), gains.end(), 4) == 64);
}

TEST_CASE("a request beyond the mappable heap names both sizes", "[cuda]") {
  const rig test{true};
  const std::size_t heap = test.gpu.heap_size();
  CHECK_THROWS_AS(bytes(heap + 1, test.gpu), seam::out_of_memory);
  CHECK_THROWS_WITH(bytes(heap + 1, test.gpu), ContainsSubstring(std::to_string(heap + 1)) &&
                                                   ContainsSubstring(std::to_string(heap)));
}

TEST_CASE("a block and its offsets may pass 4 GiB", "[cuda]") {
  constexpr std::size_t far = (std::size_t{4} << 30) + 4096;
  const rig test{true};
  if (test.gpu.heap_size() < 2 * far) SKIP("the mappable heap is too small");
  bytes data{far + 1, test.gpu};
  seam::fill(data, 1);
  data.map(seam::overwrite, far, 1)[0] = 5;
  {
    const auto last = seam::lend(data, seam::read_write, far, 1);
    launch_add(test.gpu.queue(), last.data(), last.data(), 1, 2);
  }
  CHECK(data.map(seam::read_only, far, 1)[0] == 7);
  CHECK(data.map(seam::read_only, 4096, 1)[0] == 1);
}

TEST_CASE("a wrapped device pointer is served by the copy engines", "[cuda]") {
  const rig test{true};
  seam::buffer<byte, seam::cuda_device> owner{100, seam::cuda_device{test.gpu.queue()}};
  const auto loan = seam::lend(owner, seam::read_write);
  bytes wrapped = bytes::wrap(loan.data(), loan.size(), test.gpu);
  seam::fill(wrapped, 0);
  wrapped.map(seam::overwrite, 99, 1)[0] = 8;
  CHECK(test.seen(wrapped)[99] == 8);
  CHECK_THROWS_AS(wrapped.map_direct(seam::overwrite), seam::unsupported);

  std::array<byte, 100> on_host{};
  CHECK_THROWS_AS(bytes::wrap(on_host.data(), 100, test.gpu), std::invalid_argument);
  CHECK_THROWS_AS(seam::shared_array(std::span{loan.data(), 100}, test.gpu), std::invalid_argument);
}

CUcontext current_context() {
  CUcontext found = nullptr;
  seam::detail::context_calls::get().get_current(&found);
  return found;
}

TEST_CASE("it works whichever context is current, and leaves that as it was", "[cuda]") {
  const rig test{true};
  const auto exercise = [](const cuda_gdr& gpu) {
    bytes data{300000, gpu};
    seam::fill(data, 1);
    data.map(seam::read_write)[299999] += 1;
    return data.map(seam::read_only, 299999, 1)[0] == 2;
  };

  SECTION("none, on a new thread") {
    CHECK(std::async(std::launch::async, [&] {
            return exercise(test.gpu) && exercise(cuda_gdr::on_device(0)) &&
                   exercise(cuda_gdr::in_current_context()) && current_context() == nullptr;
          }).get());
  }
  SECTION("one that the user created") {
    // Looked up as CUDA 13 spells it, which is the form that the stand-in has.
    void* create = nullptr;
    REQUIRE(cudaGetDriverEntryPointByVersion("cuCtxCreate", &create, 13000, 0) == cudaSuccess);
    CUcontext own = nullptr;
    REQUIRE(reinterpret_cast<CUresult (*)(CUcontext*, void*, unsigned, CUdevice)>(create)(
                &own, nullptr, 0, 0) == CUDA_SUCCESS);
    CHECK(exercise(test.gpu));
    {
      const auto inside = cuda_gdr::in_current_context();
      CHECK(inside.driver().place().context == own);
      CHECK(
          std::async(std::launch::async, [&] { return exercise(cuda_gdr{inside.queue()}); }).get());
    }
    CHECK(current_context() == own);
    seam::detail::driver_function<CUcontext>{"cuCtxDestroy"}(own);
  }
}

TEST_CASE("opening refuses a device or a stream that cannot work", "[cuda]") {
  const rig test{true};
  CHECK_THROWS_AS(cuda_gdr::on_device(-1), std::invalid_argument);
  CHECK_THROWS_AS(cuda_gdr::on_device(1000), std::invalid_argument);
  CHECK_THROWS_AS(cuda_gdr{cudaStreamPerThread}, std::invalid_argument);
}

}  // namespace cuda_gdr_test
