// A plug-in that installs an error handler, and has no other reason to stay loaded.
#include <seam/memory/error_handler.hpp>

namespace {
int* counted = nullptr;
}  // namespace

extern "C" [[gnu::visibility("default")]] void count_errors_in(int* counter) {
  counted = counter;
  seam::set_error_handler([](const std::exception& /*failure*/) noexcept { ++*counted; });
}
