#pragma once

#include <mpi.h>

#include <sys/statvfs.h>

#include <cstddef>
#include <string>

#include <seam/core/error.hpp>
#include <seam/mpi/detail/check.hpp>

namespace seam::detail {

inline int size_of(MPI_Comm ranks) {
  int count = 0;
  check_mpi(MPI_Comm_size(ranks, &count), "MPI_Comm_size");
  return count;
}

/// Collective.
inline bool on_one_machine(MPI_Comm ranks) {
  MPI_Comm here = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &here),
            "MPI_Comm_split_type");
  int count = 0;
  const int code = MPI_Comm_size(here, &count);
  MPI_Comm_free(&here);
  check_mpi(code, "MPI_Comm_size");
  return count == size_of(ranks);
}

/// Collective. Where a shared window does not fit, one rank fails and the others wait for ever.
inline void require_shared_memory(std::size_t bytes, MPI_Comm ranks) {
  struct statvfs space{};
  const bool known = ::statvfs("/dev/shm", &space) == 0 && space.f_blocks != 0;
  // Open MPI adds its records, and then wants a twentieth to spare.
  const std::size_t needed = bytes + bytes / 16 + (std::size_t{1} << 20U);
  int fits = !known || needed <= space.f_bavail * space.f_frsize ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_MIN, ranks), "MPI_Allreduce");
  if (fits != 0) return;
  throw out_of_memory{"/dev/shm has no room for a distributed array of " + std::to_string(bytes) +
                      " bytes; enlarge it, or use more machines"};
}

/// Collective. Allocates `mine` of a window's `total` bytes, and returns their address.
///
/// Open MPI 4.1 names the file behind `MPI_Win_allocate` after the communicator's number, which two
/// disjoint communicators can share, and their windows then share memory. A shared window's is
/// unique.
inline void* allocate_window(std::size_t mine, [[maybe_unused]] std::size_t total, MPI_Comm ranks,
                             MPI_Win& window) {
  const auto bytes = static_cast<MPI_Aint>(mine);
  void* base = nullptr;
#if defined(OPEN_MPI)
  const int count = size_of(ranks);
  if (count > 1 && count < size_of(MPI_COMM_WORLD) && on_one_machine(ranks)) {
    require_shared_memory(total, ranks);
    const int code =
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, ranks, static_cast<void*>(&base), &window);
    if (code == MPI_SUCCESS)
      return base;  // It fails on all ranks where the user has turned it off.
  }
#endif
  check_mpi(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, ranks, static_cast<void*>(&base), &window),
            "MPI_Win_allocate");
  return base;
}

}  // namespace seam::detail
