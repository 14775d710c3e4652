#include <mpi.h>

#include <catch2/catch_session.hpp>

#include <cstdlib>

int main(int count, char** words) {
  const int wanted =
      std::getenv("SEAM_TEST_MPI_SINGLE") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE;
  int provided = 0;
  MPI_Init_thread(&count, &words, wanted, &provided);
  // A failed rank leaves the collective calls, so the others must not be left waiting for it.
  if (const int status = Catch::Session{}.run(count, words)) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}
