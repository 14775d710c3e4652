#include "array.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace seam::python {

array array::dense(std::byte* data, DLDevice device, const element_type& type, integers shape) {
  integers strides(shape.size());
  auto stride = static_cast<std::int64_t>(type.bytes());
  for (std::size_t d = shape.size(); d-- > 0; stride *= std::max<std::int64_t>(shape[d], 1)) {
    strides[d] = stride;
  }
  return {data, device, &type, std::move(shape), std::move(strides)};
}

std::size_t array::size() const noexcept {
  std::size_t count = 1;
  for (const std::int64_t extent : shape) count *= static_cast<std::size_t>(extent);
  return count;
}

std::span<std::byte> array::footprint() const noexcept {
  std::byte* lowest = data;
  std::byte* highest = data;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    (strides[d] < 0 ? lowest : highest) += (shape[d] - 1) * strides[d];
  }
  return {lowest, highest + type->bytes()};
}

bool array::is_row_major() const noexcept {
  auto spanned = static_cast<std::int64_t>(type->bytes());
  for (std::size_t d = shape.size(); d-- > 0;) {
    if (shape[d] == 1) continue;
    if (strides[d] < spanned) return false;
    spanned += (shape[d] - 1) * strides[d];
  }
  return true;
}

bool array::is_dense() const noexcept {
  return size() == 0 || (is_row_major() && footprint().size() == bytes());
}

bool array::may_overlap_itself() const {
  if (size() == 0 || is_row_major()) return false;
  array sorted = *this;
  array unused = *this;
  align_axes(sorted, unused, 0);
  return !sorted.is_row_major();
}

void align_axes(array& lead, array& other, std::size_t first) {
  struct axis {
    std::int64_t extent;
    std::int64_t lead;
    std::int64_t other;
  };
  std::vector<axis> axes;
  for (std::size_t d = first; d < lead.shape.size(); ++d) {
    axis each{lead.shape[d], lead.strides[d], other.strides[d]};
    if (each.lead < 0) {
      lead.data += (each.extent - 1) * each.lead;
      other.data += (each.extent - 1) * each.other;
      each = {each.extent, -each.lead, -each.other};
    }
    if (each.extent != 1) axes.push_back(each);
  }
  std::ranges::sort(axes, std::greater{}, &axis::lead);

  for (integers* const each : {&lead.shape, &lead.strides, &other.shape, &other.strides}) {
    each->resize(first);
  }
  for (const axis& each : axes) {
    if (lead.shape.size() > first && lead.strides.back() == each.extent * each.lead &&
        other.strides.back() == each.extent * each.other) {
      other.shape.back() = lead.shape.back() *= each.extent;
      lead.strides.back() = each.lead;
      other.strides.back() = each.other;
    } else {
      lead.shape.push_back(each.extent);
      other.shape.push_back(each.extent);
      lead.strides.push_back(each.lead);
      other.strides.push_back(each.other);
    }
  }
}

std::string tuple_text(std::span<const std::int64_t> values) {
  std::string text;
  for (const std::int64_t value : values) {
    text += (text.empty() ? "" : ", ") + std::to_string(value);
  }
  return '(' + text + (values.size() == 1 ? ",)" : ")");
}

}  // namespace seam::python
