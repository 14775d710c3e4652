#pragma once

#include <stdexcept>

#include <seam/memory/driver.hpp>
#include <seam/opencl/detail/cl_api.hpp>

// The rules of cl_mem_flags, checked before a driver can answer with a bare code.
namespace seam::detail {

inline constexpr cl_mem_flags cl_kernel_access =
    CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
inline constexpr cl_mem_flags cl_host_access =
    CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
inline constexpr cl_mem_flags cl_takes_pointer = CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::invalid_argument{otherwise};
}

constexpr bool at_most_one(cl_mem_flags flags) noexcept { return (flags & (flags - 1)) == 0; }

inline void check_kernel_access(cl_mem_flags flags) {
  require(at_most_one(flags & cl_kernel_access),
          "give at most one of CL_MEM_READ_WRITE, CL_MEM_READ_ONLY and CL_MEM_WRITE_ONLY");
}

inline void check_buffer_flags(cl_mem_flags flags, bool has_host_range) {
  require((flags &
           ~(cl_kernel_access | cl_host_access | cl_takes_pointer | CL_MEM_ALLOC_HOST_PTR)) == 0,
          "cl_buffer takes only kernel access, host access and host pointer flags");
  check_kernel_access(flags);
  require(at_most_one(flags & cl_host_access),
          "give at most one of CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY and "
          "CL_MEM_HOST_NO_ACCESS");
  require((flags & CL_MEM_USE_HOST_PTR) == 0 ||
              (flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)) == 0,
          "CL_MEM_USE_HOST_PTR excludes CL_MEM_ALLOC_HOST_PTR and CL_MEM_COPY_HOST_PTR; drop one");
  require(has_host_range || (flags & cl_takes_pointer) == 0,
          "CL_MEM_USE_HOST_PTR and CL_MEM_COPY_HOST_PTR need a host range; pass one");
  require(!has_host_range || (flags & cl_takes_pointer) != 0,
          "a host range goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR; add one or drop it");
}

/// @throws std::invalid_argument if memory with these flags cannot be used so.
inline void check_access(cl_mem_flags flags, side holder, access_mode mode) {
  const bool reads = mode != access_mode::overwrite;
  const bool writes = mode != access_mode::read_only;
  if (holder == side::device) {
    require(!writes || (flags & CL_MEM_READ_ONLY) == 0,
            "kernels cannot write CL_MEM_READ_ONLY memory; lend it read_only");
    require(!reads || (flags & CL_MEM_WRITE_ONLY) == 0,
            "kernels cannot read CL_MEM_WRITE_ONLY memory; lend it with overwrite");
  } else {
    require((flags & CL_MEM_HOST_NO_ACCESS) == 0,
            "the host cannot reach CL_MEM_HOST_NO_ACCESS memory; copy it to another buffer");
    require(!writes || (flags & CL_MEM_HOST_READ_ONLY) == 0,
            "the host cannot write CL_MEM_HOST_READ_ONLY memory; map it read_only");
    require(!reads || (flags & CL_MEM_HOST_WRITE_ONLY) == 0,
            "the host cannot read CL_MEM_HOST_WRITE_ONLY memory; map it with overwrite");
  }
}

}  // namespace seam::detail
