// One loop over four kinds of range. `same-loops` compares what the compiler makes of them.
#include <seam/seam.hpp>

namespace seam::test::codegen {

template <class Range>
[[gnu::always_inline]] inline void scale(Range& values, float factor) {
  for (float& value : values) value = value * factor + 1;
}

extern "C" void over_pointer(float* first, std::size_t count, float factor) {
  for (float* value = first; value != first + count; ++value) *value = *value * factor + 1;
}

extern "C" void over_mapped_span(mapped_span<float>& values, float factor) {
  scale(values, factor);
}

extern "C" void over_vector(vector<float, host>& values, float factor) { scale(values, factor); }

// A view that comes from elsewhere may have any strides.
extern "C" void over_strided_view(strided_view<float, 2> values, std::size_t row, float factor) {
  for (std::size_t x = 0; x < values.extent(1); ++x) values(row, x) = values(row, x) * factor + 1;
}

}  // namespace seam::test::codegen
