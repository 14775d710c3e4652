#include <seam/seam.hpp>

#include <span>
#include <vector>

int main() {
  int next = 0;
  const auto read = [&](std::span<int> into) -> std::size_t {  // Or seam::read_from(descriptor).
    if (next == 1000) return 0;
    into[0] = ++next;
    return 1;
  };
  std::vector<int> sums;
  const auto write = [&](std::span<const int> from) {  // Or seam::write_to(descriptor).
    sums.insert(sums.end(), from.begin(), from.end());
  };
  seam::for_each_chunk(seam::host{}, seam::chunk_input<int>(read, {.size = 64, .history = 1}),
                       seam::chunk_output<int>(write, {.size = 64}), [](auto& in, auto& out) {
                         const auto from = seam::lend(in, seam::read_only);
                         const auto to = seam::lend(out, seam::overwrite);
                         for (std::size_t i = 1; i < in.size(); ++i) {
                           to.view()[i - 1] = from.view()[i - 1] + from.view()[i];
                         }
                         out.keep(in.size() - 1);
                       });
  return sums.size() == 1000 && sums.back() == 1999 ? 0 : 1;
}
