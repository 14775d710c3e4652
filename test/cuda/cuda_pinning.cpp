// Read-only memory, mapped files and large allocations. Runs on a GPU, and on the stand-in runtime.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/matchers/catch_matchers_string.hpp>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include <seam/cuda.hpp>

#include "support/stream_block_cases.hpp"
#include "support/stream_rig.hpp"
#include "support/temporary_folder.hpp"

namespace cuda_pinning_tests {
using namespace seam;
using namespace seam::test::blocks;
using seam::test::open_or_skip;

constexpr std::size_t size = std::size_t{256} << 10U;
constexpr std::size_t large = detail::registered_pages::least_bytes + 12345;

std::shared_ptr<std::byte> map(int protection, int flags, int descriptor) {
  void* const start = mmap(nullptr, size, protection, flags, descriptor, 0);
  REQUIRE(start != MAP_FAILED);
  return {static_cast<std::byte*>(start), [](std::byte* pages) { munmap(pages, size); }};
}

std::shared_ptr<const std::byte> map_file_of(const bytes& contents) {
  const test::temporary_folder folder;
  folder.write("pages", std::string{reinterpret_cast<const char*>(contents.data()), size});
  const int descriptor = open(std::string{folder.path("pages")}.c_str(), O_RDONLY);
  auto mapping = map(PROT_READ, MAP_SHARED, descriptor);
  close(descriptor);
  return mapping;
}

cuda_device gpu_that_pins_read_only() {
  const auto gpu = open_or_skip<cuda_device>("cuda_device");
  int supported = 0;
  cuda_api::check(cudaDeviceGetAttribute(&supported, cudaDevAttrHostRegisterReadOnlySupported, 0),
                  "cudaDeviceGetAttribute");
  if (supported == 0) SKIP("this device cannot pin read-only memory");
  return gpu;
}

bool is_direct(const cuda_device& gpu, std::span<const std::byte> range) {
  return endpoint_of(gpu).route_for(range) == staging_route::direct;
}

bool uploads(const cuda_device& gpu, std::span<const std::byte> range) {
  buffer<std::byte, cuda_device> data{range.size(), gpu};
  seam::copy(range, data);
  bytes seen(range.size());
  seam::copy(data, seen);
  return same(seen, range);
}

bool is_mapped(void* address) {
  unsigned char state = 0;
  return mincore(detail::page_start(address), 1, &state) == 0;
}

TEST_CASE("a pinned mapping is read directly, and outlives its registration", "[pinning]") {
  const auto gpu = gpu_that_pins_read_only();
  const auto endpoint = endpoint_of(gpu);
  const bytes contents = noise(size, 1);
  const auto file = map_file_of(contents);
  const std::span pages{file.get(), size};
  std::optional<bool> direct_when_dropped;
  std::shared_ptr<const void> mapping{
      file.get(), [&](const void*) { direct_when_dropped = is_direct(gpu, pages); }};

  std::optional<detail::release_hold> channel{std::in_place};
  auto pinned = endpoint.pin_mapping(pages, std::move(mapping));
  REQUIRE(pinned != nullptr);
  CHECK(endpoint.pin_mapping(pages, file) == nullptr);
  CHECK(cudaPeekAtLastError() == cudaSuccess);
  CHECK(is_direct(gpu, pages));
  CHECK(uploads(gpu, pages));

  SECTION("beside a channel, its end is put off") {
    pinned.reset();
    CHECK(is_direct(gpu, pages));
    CHECK_FALSE(direct_when_dropped.has_value());
    channel.reset();
  }
  SECTION("the copy kernel reads it, and its end spoils no capture") {
    channel.reset();
    raw_memory device{gpu.driver(), bytes(100)};
    stream_link<cuda_api> link{endpoint, true};
    const std::uint64_t numbers[] = {7};
    link.copy_blocks(device.address<stream_link<cuda_api>>(), const_cast<std::byte*>(pages.data()),
                     {{}, {0, numbers}, 100, 1});
    link.drain();
    CHECK(device.holds(bytes(&contents[700], &contents[800])));
    buffer<int, cuda_device> data{4, gpu};
    auto step = capture(gpu, [&] {
      seam::fill(data, 0);
      pinned.reset();
    });
    step.launch();
  }
  CHECK(direct_when_dropped == std::optional{false});
}

TEST_CASE("pin takes constants and read-only mappings", "[pinning]") {
  const auto gpu = gpu_that_pins_read_only();
  static constexpr std::array<char, 20000> constant{'s', 'e', 'a', 'm'};
  const auto file = map_file_of(noise(size, 2));
  const auto check = [&](std::span<const std::byte> range) {
    {
      const auto pinned = pin(range, gpu);
      CHECK(pinned.direct());
      CHECK(is_direct(gpu, range));
      CHECK(uploads(gpu, range));
    }
    CHECK_FALSE(is_direct(gpu, range));
    CHECK(cudaPeekAtLastError() == cudaSuccess);
  };
  check(std::as_bytes(std::span{constant}));
  check({file.get(), size});
  check({file.get() + 5, 70000});
}

TEST_CASE("only pages that nobody can write count as read-only", "[pinning]") {
  const auto pages = map(PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  CHECK(detail::is_read_only({pages.get(), size}));
  REQUIRE(madvise(pages.get(), size / 4, MADV_DONTFORK) == 0);  // Now it is two mappings.
  CHECK(detail::is_read_only({pages.get(), size}));
  for (const int protection : {PROT_READ | PROT_WRITE, PROT_NONE}) {
    REQUIRE(mprotect(pages.get() + size / 2, size / 4, protection) == 0);
    CHECK(detail::is_read_only({pages.get(), size / 2}));
    CHECK_FALSE(detail::is_read_only({pages.get(), size / 2 + 1}));
    CHECK_FALSE(detail::is_read_only({pages.get(), size}));
  }
}

TEST_CASE("a large pinned allocation is the device's at the host's address", "[pinning]") {
#ifdef SEAM_WITH_STANDIN_CUDA
  const standin::scoped_machine machine{{.registers_in_place = true}};
#endif
  const auto gpu = open_or_skip<cuda_device>("cuda_device");
  const auto policy = open_or_skip<cuda_pinned>("cuda_pinned");
  check_hook(policy.driver(), gpu.driver(), {{1 << 19, 16}});
  const bytes contents = noise(large, 5);
  buffer<std::byte, cuda_device> staged{large,
                                        cuda_device::on_device(0, {.staging = {.stage_from = 1}})};
  seam::copy(contents, staged);
  CHECK(same(staged.map(read_only), contents));

  auto memory = endpoint_of(gpu).allocate_pinned(large);
  std::byte* const start = memory.get();
  CHECK(is_direct(gpu, {start, large}));
  void* alias = nullptr;
  cuda_api::check(cudaHostGetDevicePointer(&alias, start, 0), "cudaHostGetDevicePointer");
  CHECK(alias == start);
  {
    const detail::release_hold channel;
    memory = {};
    memory = endpoint_of(gpu).allocate_pinned(large);
    CHECK(memory.get() == start);
    memory = {};
    CHECK(is_direct(gpu, {start, large}));
  }
  CHECK_FALSE(is_direct(gpu, {start, large}));
}

#ifdef SEAM_WITH_STANDIN_CUDA

TEST_CASE("memory that can be written is never pinned as read-only", "[pinning]") {
  const standin::scoped_machine machine;
  const auto gpu = cuda_device::on_device(0);
  const auto pages = map(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  const std::span<const std::byte> all{pages.get(), size};
  {
    const auto pinned = pin(all, gpu);
    const buffer data{from_range, noise(size, 3), gpu};
    seam::copy(data, std::span{pages.get(), size});
    CHECK(same(all, noise(size, 3)));
  }
  REQUIRE(mprotect(pages.get(), size / 2, PROT_READ) == 0);
  CHECK_THROWS_WITH(pin(all, gpu), Catch::Matchers::ContainsSubstring("read-only throughout"));
  CHECK(standin::live_handles("registered_memory") == 0);
}

TEST_CASE("a device that cannot pin read-only memory is left without an error", "[pinning]") {
  const standin::scoped_machine machine{{.pins_read_only = false}};
  const auto gpu = cuda_device::on_device(0);
  const auto file = map_file_of(noise(size, 4));
  const std::span pages{file.get(), size};
  CHECK_THROWS_AS(pin(pages, gpu), unsupported);
  CHECK(endpoint_of(gpu).pin_mapping(pages, file) == nullptr);
  standin::fail_call(1, "cudaHostRegister");
  CHECK(endpoint_of(gpu).pin_mapping(pages, file) == nullptr);
  CHECK(file.use_count() == 1);
  CHECK(cudaPeekAtLastError() == cudaSuccess);
}

TEST_CASE("large pinned allocations are registered pages wherever that works", "[pinning]") {
  const standin::scoped_machine machine{{.registers_in_place = true}};
  const auto gpu = cuda_device::on_device(0);
  const auto endpoint = endpoint_of(gpu);
  const auto is_registered = [&](std::size_t count) {
    const auto memory = endpoint.allocate_pinned(count);
    CHECK(standin::live_handles("registered_memory|pinned_memory") == 1);
    CHECK(cudaPeekAtLastError() == cudaSuccess);
    return standin::live_handles("registered_memory") == 1;
  };
  CHECK(is_registered(large));
  CHECK_FALSE(is_registered(detail::registered_pages::least_bytes - 1));
  standin::fail_call(1, "cudaHostRegister");
  CHECK_FALSE(is_registered(large));

  standin::reset_calls();
  standin::settings().device_bytes = large;
  CHECK_THROWS_AS(endpoint.allocate_pinned(detail::usable_memory() / 2 + 1), out_of_memory);
  standin::settings().registers_in_place = false;
  CHECK_FALSE(is_registered(large));
  CHECK(standin::calls("cudaHostRegister") == 0);
  CHECK(standin::live_handles("registered_memory|pinned_memory") == 0);
}

TEST_CASE("registered pages are touched, kept from a child, and given back", "[pinning]") {
  const standin::scoped_machine machine{{.registers_in_place = true}};
  const auto gpu = cuda_device::on_device(0);
  auto memory = endpoint_of(gpu).allocate_pinned(large);
  std::byte* const start = memory.get();
  CHECK(detail::address_of(start) % detail::huge_page_bytes == 0);
  std::size_t untouched = 0;
  for (std::size_t at = 0; at < large; at += 4096) {
    if (detail::is_untouched(start + at)) ++untouched;
  }
  CHECK(untouched == 0);

  const pid_t child = fork();
  if (child == 0) _exit(is_mapped(start) ? 1 : 0);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);

  memory = {};
  CHECK_FALSE(is_mapped(start));
  CHECK_FALSE(is_mapped(start + large - 1));
}

#endif

}  // namespace cuda_pinning_tests
