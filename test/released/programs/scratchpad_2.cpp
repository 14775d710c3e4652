#include <seam/seam.hpp>

#include <vector>

int main() {
  const std::vector<seam::host> policies(2);  // Such as one for each GPU.
  const std::vector<int> input(100000, 21);
  std::vector<int> output(input.size());
  const seam::tiling<1> tiles{input.size(), 4096};
  seam::for_each_tile(std::span{policies}, seam::tile_input{input, tiles},
                      seam::tile_output{output, tiles}, [](const seam::host&, auto& in, auto& out) {
                        const auto from = in.map(seam::read_only);
                        auto to = out.map(seam::overwrite);
                        for (std::size_t i = 0; i < to.size(); ++i) to[i] = 2 * from[i];
                      });
  return output.back() == 42 ? 0 : 1;
}
