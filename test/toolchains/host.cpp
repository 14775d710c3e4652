#include <atomic>
#include <memory_resource>
#include <string>
#include <thread>

#include "features.hpp"

namespace toolchains {

void use_adaptors() {
  const seam::tracked counted{seam::pool{seam::host{}}};
  seam::memory_resource resource{counted};
  const seam::memory_resource twin{counted};
  const std::pmr::vector<int> values(count, &resource);
  expect(counted.stats().allocations == 1, "tracked, pool and pmr");
  expect(resource.is_equal(resource) && !resource.is_equal(*std::pmr::new_delete_resource()),
         "unequal resources");
#if defined(__cpp_rtti)
  expect(resource.is_equal(twin), "equal resources");
#endif
}

/// Each thread has its own list of freed blocks, which a thread-local destructor gives back.
void use_pool_from_threads() {
  const seam::pool pooled{seam::host{}};
  for (int round = 0; round < 20; ++round) {
    std::thread{[&] { pooled.deallocate(pooled.allocate(1000)); }}.join();
  }
  pooled.trim();
  expect(pooled.stats().bytes_held == 0, "a pool and threads that end");
}

void use_channel() {
  seam::channel<int, int, seam::host> line{seam::host{}, 2};
  auto end = line.device_end();
  int request = 0;
  line.send(41);
  expect(end.receive(request) && end.send(request + 1) && line.receive() == 42, "channel");
}

/// Elements that a standard library might refuse to construct from the tag that means "no value".
void use_other_elements() {
  const seam::host policy;
  expect(seam::make_vector_for_overwrite<std::string>(2, policy)[1].empty() &&
             seam::make_vector_for_overwrite<std::atomic<int>>(2, policy).size() == 2,
         "make_vector_for_overwrite");
}

/// Each routine that this processor has, over several pages and with ragged ends.
void use_streaming_copies() {
  using seam::detail::copy_isa;
  const std::vector<int> input = ramp();
  const std::span from = std::as_bytes(std::span{input}).subspan(1);
  for (int isa = 0; isa <= static_cast<int>(seam::detail::best_copy_isa()); ++isa) {
    for (const auto copy :
         {&seam::detail::streaming_store_unfenced, &seam::detail::bulk_store_unfenced,
          &seam::detail::streaming_load_unfenced}) {
      std::vector<int> output(count);
      copy(reinterpret_cast<std::byte*>(output.data()) + 1, from.data(), from.size(),
           static_cast<copy_isa>(isa));
      seam::store_fence();
      expect(output == input, "a streaming copy");
    }
  }
}

#if defined(__linux__)
void use_system() {
  const seam::checked policy{seam::host{}};
  const auto file = seam::file_array<int>::create("ramp.bin", count, {.replace = true});
  seam::copy(ramp(), file);
  seam::buffer<int, seam::checked<seam::host>> loaded{count, policy};
  seam::copy(file, loaded);
  file.discard();
  expect(loaded.map(seam::read_only)[7] == 7, "checked and file_array");
}
#else
void use_system() {
  try {
    const seam::host policy{{.pages = seam::huge_pages::reserved}};
    expect(false, "huge pages without Linux");
  } catch (const seam::unsupported& reason) {
    expect(std::string{reason.what()}.find("need Linux") != std::string::npos, "the refusal");
  }
}
#endif

}  // namespace toolchains

int main() {
  toolchains::use_policy(seam::host{});
  toolchains::use_adaptors();
  toolchains::use_pool_from_threads();
  toolchains::use_channel();
  toolchains::use_other_elements();
  toolchains::use_streaming_copies();
  toolchains::use_system();
}
