#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <new>
#include <string>

#include <seam/memory/error.hpp>
#include <seam/mpi/detail/check.hpp>
#include <seam/platform/files.hpp>
#include <seam/platform/pages.hpp>
#include <seam/shape/size.hpp>

// Every function here that takes a communicator, except `size_of`, is collective.
namespace seam::detail {

inline int size_of(MPI_Comm ranks) {
  int count = 0;
  check_mpi(MPI_Comm_size(ranks, &count), "MPI_Comm_size");
  return count;
}

inline std::uint64_t all_reduce(MPI_Op how, std::uint64_t value, MPI_Comm ranks) {
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, how, ranks), "MPI_Allreduce");
  return value;
}

/// Whether every rank has the same value. All get the same answer.
inline bool all_agree(std::uint64_t value, MPI_Comm ranks) {
  const std::uint64_t least = all_reduce(MPI_MIN, value, ranks);
  return least == all_reduce(MPI_MAX, value, ranks);
}

/// Over the ranks on this rank's machine.
inline std::uint64_t sum_on_machine(std::uint64_t value, MPI_Comm ranks) {
  MPI_Comm here = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &here),
            "MPI_Comm_split_type");
  const int code = MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, here);
  MPI_Comm_free(&here);
  check_mpi(code, "MPI_Allreduce");
  return value;
}

/// Open MPI 4.1 names the file behind `MPI_Win_allocate` after the communicator's number, which two
/// disjoint communicators can share, and their windows then share memory. A shared window's is
/// unique.
inline void* create_window(std::size_t mine, MPI_Comm ranks, MPI_Win& window) {
  const auto bytes = static_cast<MPI_Aint>(mine);
  void* base = nullptr;
#if defined(OPEN_MPI)
  const int count = size_of(ranks);
  if (count > 1 && count < size_of(MPI_COMM_WORLD) &&
      static_cast<int>(sum_on_machine(1, ranks)) == count) {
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

/// That depends on MPI's settings, and no MPI call tells, so this looks at a small window.
inline bool windows_lie_in_dev_shm(MPI_Comm ranks) {
  MPI_Win trial = MPI_WIN_NULL;
  const std::uintptr_t at = address_of(create_window(64, ranks, trial));
  std::ifstream maps{"/proc/self/maps"};
  std::uintptr_t first = 0, last = 0;
  char dash = 0;
  std::string file;
  while (last <= at && maps >> std::hex >> first >> dash >> last) std::getline(maps, file);
  check_mpi(MPI_Win_free(&trial), "MPI_Win_free");
  return last <= at || file.find(" /dev/shm/") != std::string::npos;
}

/// Returns this rank's `mine` bytes of a new window, or throws `out_of_memory` on every rank. Left
/// to MPI, a lack of room is an error on one rank while the others wait, or `SIGBUS` later.
inline void* allocate_window(std::size_t mine, const std::string& array, MPI_Comm ranks,
                             MPI_Win& window) {
  const auto require = [&](std::uint64_t lack, const char* problem, const char* remedy) {
    lack = all_reduce(MPI_MAX, lack, ranks);
    if (lack == 0) return;
    throw out_of_memory{array + " does not fit: " + problem + std::to_string(lack) + " bytes; " +
                        remedy + "lower the count, or use more machines"};
  };
  void* const trial = ::operator new(mine, std::nothrow);
  const std::size_t refused = trial == nullptr ? mine : 0;
  ::operator delete(trial);
  require(refused, "a rank cannot allocate its share of ", "");

  // Open MPI adds its records, and then wants a twentieth to spare.
  constexpr std::uint64_t records = 1U << 20U;
  const bool shared = sum_on_machine(1, ranks) > 1;
  const std::uint64_t here = sum_on_machine(mine, ranks);
  const std::uint64_t needed = here + here / 16 + records;
  const std::uint64_t room = shared ? free_space("/dev/shm").value_or(needed) : needed;
  const std::uint64_t lack = needed > room ? needed - room : 0;
  const char* const enlarge = "enlarge /dev/shm (Docker's --shm-size), ";
  if (all_reduce(MPI_MAX, lack, ranks) != 0) {
    const bool applies =
        all_reduce(MPI_MIN, room, ranks) < records || windows_lie_in_dev_shm(ranks);
    require(applies ? lack : 0, "a machine's /dev/shm is short by ", enlarge);
  }

  // Untouched pages count as free, and would be promised to the next array as well.
  void* const base = create_window(mine, ranks, window);
  require(shared && !commit_pages(base, mine) ? mine : 0,
          "shared memory ran out during a share of ", enlarge);
  return base;
}

}  // namespace seam::detail
