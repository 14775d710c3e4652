// Linked into those of the manual's programs that need a GPU, so that they need no code of their
// own for a machine without one.
#include <seam/memory/error.hpp>

#include <cstdio>
#include <cstdlib>
#include <exception>

namespace {

[[noreturn]] void skip_if_unsupported() {
  try {
    if (const auto failure = std::current_exception()) std::rethrow_exception(failure);
  } catch (const seam::unsupported& reason) {
    std::fprintf(stderr, "SKIPPED: %s\n", reason.what());
    std::_Exit(4);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
  }
  std::abort();
}

[[maybe_unused]] const auto previous_handler = std::set_terminate(skip_if_unsupported);

}  // namespace
