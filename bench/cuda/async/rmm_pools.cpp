// RMM's pool and arena, as further baselines of the pools' rows.
#include "support/rows.hpp"

#ifdef SEAM_BENCH_RMM

#include <cstddef>

#include <rmm/mr/arena_memory_resource.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "cuda/async/pool_rows.hpp"

namespace rmm_pools {

using namespace seam::bench;

/// `InitialBytes` are bought at once.
template <class Resource, std::size_t InitialBytes>
class from_rmm {
 public:
  void* allocate(cudaStream_t stream, std::size_t bytes) {
    return resource_.allocate(stream, bytes, alignment);
  }

  void deallocate(cudaStream_t stream, void* start, std::size_t bytes) noexcept {
    resource_.deallocate(stream, start, bytes, alignment);
  }

  [[nodiscard]] std::size_t bytes_held() const {
    if constexpr (requires { resource_.pool_size(); }) {
      return resource_.pool_size();
    } else {
      return InitialBytes;
    }
  }

 private:
  static constexpr std::size_t alignment = 256;

  Resource resource_{rmm::mr::cuda_memory_resource{}, InitialBytes};
};

/// The pool starts empty and grows, as the others do. An arena cannot grow, so it gets several
/// times what the mixed sizes need.
using growing_pool = from_rmm<rmm::mr::pool_memory_resource, 0>;
using arena = from_rmm<rmm::mr::arena_memory_resource, 2048 * pool_rows::mib>;

const rows added{[] {
  require_gpu();
  pool_rows::add<raw_pool<growing_pool>>("baseline_rmm_pool");
  pool_rows::add<raw_pool<arena>>("baseline_rmm_arena");
}};

}  // namespace rmm_pools

#else

#include <seam/memory/error.hpp>

namespace rmm_pools {

const seam::bench::rows left_out{[] {
  throw seam::unsupported{
      "RMM's rows, because this was built without RMM; bench/cuda/async/CMakeLists.txt says how to "
      "add it"};
}};

}  // namespace rmm_pools

#endif
