#include <mpi.h>

#include <catch2/catch_session.hpp>

#include <cstdio>
#include <cstdlib>

// Only some MPIs object to a window that is still open at the end, so the profiling interface
// counts them.
namespace {
int open_windows = 0;
}

int MPI_Win_lock_all(int promises, MPI_Win window) {
  ++open_windows;
  return PMPI_Win_lock_all(promises, window);
}

int MPI_Win_unlock_all(MPI_Win window) {
  --open_windows;
  return PMPI_Win_unlock_all(window);
}

int main(int count, char** words) {
  const int wanted =
      std::getenv("SEAM_TEST_MPI_SINGLE") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE;
  int provided = 0;
  MPI_Init_thread(&count, &words, wanted, &provided);
  // A failed rank leaves the collective calls, so the others must not be left waiting for it.
  const int status = Catch::Session{}.run(count, words);
  int ended = 0;  // One case calls MPI_Finalize itself.
  MPI_Finalized(&ended);
  if (ended == 0 && status != 0) MPI_Abort(MPI_COMM_WORLD, status);
  if (ended == 0) MPI_Finalize();
  if (open_windows == 0) return status;
  std::fprintf(stderr, "%d windows are open after MPI_Finalize\n", open_windows);
  return 1;
}
