#pragma once

#include <mpi.h>

#include <string>

#include <seam/memory/error.hpp>

namespace seam::detail {

/// `during` is the user's call.
inline void check_mpi(int code, const char* call,
                      const char* during = "making a distributed_array") {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING]{};
  int length = 0;
  int kind = MPI_ERR_UNKNOWN;
  MPI_Error_string(code, text, &length);
  MPI_Error_class(code, &kind);
  if (kind == MPI_ERR_NO_MEM) {
    throw out_of_memory{std::string{call} + " ran out of memory while " + during +
                        "; lower the array's count, or use more machines"};
  }
  throw error{call, code, "an MPI error",
              std::string{text} + ", while " + during +
                  "; check that every rank is alive, and that this MPI has one-sided communication "
                  "at the thread level in use"};
}

inline bool mpi_is_running() noexcept {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

/// Whether any thread may call MPI at any time.
inline bool mpi_allows_threads(const char* during) {
  if (!mpi_is_running()) {
    throw error{std::string{during} + " needs MPI; do it between MPI_Init_thread and MPI_Finalize"};
  }
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level), "MPI_Query_thread", during);
  return level == MPI_THREAD_MULTIPLE;
}

}  // namespace seam::detail
