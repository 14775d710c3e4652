// Solves A x = b for a sparse matrix on any policy. The method is in solver.hpp.
#include "conjugate_gradient/job.hpp"
#include "support/command_line.hpp"
#include "support/matrix_market.hpp"
#include "support/portable/run.hpp"

#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {
using namespace seam::examples;

constexpr const char* summary =
    "Solves A x = b, where b is A times ones, for a symmetric, positive definite matrix in a\n"
    "Matrix Market file. With no file, A is the Laplacian of a 100 x 100 grid.";
constexpr const char* details =
    "The file is coordinate or array, and real, integer or pattern; complex and compressed files\n"
    "are refused. Triangles that differ only by rounding, to float or to six digits, are averaged.";

void solve(const std::string& file, std::string_view backend, bool as_graph) {
  const cg::problem problem{file.empty() ? cg::laplacian(100) : read_matrix_market(file)};
  job work{problem, as_graph};
  run_on(work, backend);
  std::printf("matrix   %zu rows, %zu values%s\n", problem.a.rows, problem.a.values.size(),
              problem.rounded_apart ? "; its triangles differ by rounding, and were averaged" : "");
  std::printf("solver   %zu iterations, during which %zu bytes moved\n", work.iterations,
              work.bytes_moved_in_loop);
  std::printf("residual %.3g, true and relative\n%s\n", work.residual,
              to_string(work.usage).c_str());
  if (!(work.residual <= job::tolerance)) {
    throw std::runtime_error{
        "the method did not converge; check that the matrix is positive definite and well scaled"};
  }
}

}  // namespace

int main(int count, char** words) try {
  std::string file;
  std::string backend;
  bool as_graph = false;
  command_line line{"conjugate_gradient", summary, details};
  line.add("MATRIX", "FILE", "A, as a .mtx file", [&](const std::string& name) { file = name; });
  add_backend_option(line, backend);
  line.add_flag("--graph", as_graph,
                "records ten iterations once, and launches them as one graph;\nCUDA and HIP only");
  if (line.parse(count, words)) solve(file, backend, as_graph);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "conjugate_gradient: %s\n", failure.what());
  return dynamic_cast<const cannot_open*>(&failure) != nullptr ? 4 : 1;
}
