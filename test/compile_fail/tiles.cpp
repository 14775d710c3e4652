// Each case is one misuse. With no CASE the file compiles, which shows that only the case fails.
#include <seam/seam.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace seam::test::misuse_of_tiles {

struct only_read {
  using element_type = float;
  [[nodiscard]] std::size_t size() const;
  void read(const strided_box& box, std::byte* first) const;
};

struct mistyped_store {
  using element_type = float;
  [[nodiscard]] coordinates<2> extents() const;
  [[nodiscard]] coordinates<2> chunk_extents() const;
  void read_chunk(const coordinates<2>& index, std::span<float> whole);
  void write_chunk(const coordinates<2>& index, std::span<float> whole);
};

void misuse([[maybe_unused]] std::vector<float>& plain, [[maybe_unused]] only_read& source,
            [[maybe_unused]] const tiling<2>& tiles) {
#if CASE == 1
  const tiling<2> cube{{8, 8, 8}, {4, 4, 4}};
#elif CASE == 2
  for_each_tile(host{}, tile_input{strided_view<float, 3>{plain, {8, 8, 8}}, tiles}, [](auto&) {});
#elif CASE == 3
  for_each_tile(host{}, tile_input{source, tiles}, tile_output{plain, tiling<1>{64, 8}},
                [](auto&, auto&) {});
#elif CASE == 4
  for_each_tile(host{}, tile_input{plain, tiles}, tile_output{source, tiles}, [](auto&, auto&) {});
#elif CASE == 5
  for_each_tile(host{}, tile_input<double, 2>{plain, tiles}, [](auto&) {});
#elif CASE == 6
  for_each_tile(host{}, tile_input{plain, tiles}, [](tile<const double, 2, host>&) {});
#elif CASE == 7
  mistyped_store store;
  copy(plain, chunked_array{store});
#elif CASE == 8
  mistyped_store store;
  const chunked_array array{store};
  for_each_tile(host{}, tile_output{array, tiles}, [](auto&) {});
#elif CASE == 9
  (void)open_npy<const float, 6>("a.npy");
#elif CASE == 10
  (void)create_npy<float>("a.npy", {1, 1, 1, 1, 1, 1});
#endif
}

}  // namespace seam::test::misuse_of_tiles
