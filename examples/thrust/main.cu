// Thrust sorts a buffer in place on cuda_gdr, and takes its temporary storage from a seam pool.
#include <seam/cuda.hpp>
#include <seam/cuda/cccl_resource.hpp>

#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <cstddef>
#include <cstdio>

namespace {

using policy = seam::tracked<seam::pool<seam::cuda_gdr>>;

/// Thrust takes its temporary storage from an allocator of bytes.
struct temporary_storage {
  using value_type = char;

  char* allocate(std::size_t bytes) { return static_cast<char*>(resource.allocate_sync(bytes)); }
  void deallocate(char* pointer, std::size_t bytes) { resource.deallocate_sync(pointer, bytes); }

  seam::cccl_resource<policy> resource;
};

constexpr unsigned count = 1U << 20U;

bool sorts_a_permutation(seam::buffer<unsigned, policy>& keys, temporary_storage& storage,
                         unsigned odd_step) {
  {
    const auto host = keys.map(seam::overwrite);  // The CPU stores straight into GPU memory.
    for (unsigned i = 0; i < count; ++i) host[i] = i * odd_step % count;
  }
  {
    const auto device = seam::lend(keys, seam::read_write);
    thrust::sort(thrust::cuda::par_nosync(storage).on(keys.policy().queue()), device.data(),
                 device.data() + device.size());
  }
  const auto sorted = keys.map(seam::read_only);
  for (unsigned i = 0; i < count; ++i) {
    if (sorted[i] != i) return false;
  }
  return true;
}

}  // namespace

int main() try {
  const seam::pool pooled{seam::cuda_gdr::on_device(0)};
  const policy gpu{pooled};
  temporary_storage storage{seam::cccl_resource{gpu}};
  seam::buffer<unsigned, policy> keys{count, gpu};

  bool right = true;
  for (unsigned step = 3; step < 23; step += 2) {
    right = sorts_a_permutation(keys, storage, step) && right;
  }
  const std::size_t temporaries = gpu.stats().allocations - 1;
  std::printf("10 sorts are %s; the pool served %zu temporaries from %zu driver allocations\n",
              right ? "right" : "WRONG", temporaries, pooled.stats().upstream_allocations);
  return right && temporaries >= 10 ? 0 : 1;
} catch (const seam::unsupported& reason) {
  std::fprintf(stderr, "thrust: %s\n", reason.what());
  return 4;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "thrust: %s\n", failure.what());
  return 1;
}
