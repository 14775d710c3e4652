#include "tensor.hpp"

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>

#include <seam/runtime/api_allocation.hpp>
#include <seam/transfer/pending_copies.hpp>

#include "device.hpp"
#include "reaper.hpp"

namespace seam::python {
namespace {

std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  static constexpr std::align_val_t alignment{256};  // DLPack's rule.
  return {::operator new(bytes, alignment),
          [](void* memory) { ::operator delete(memory, alignment); }};
}

std::shared_ptr<void> allocate_on_gpu(std::size_t bytes, DLDevice device) {
  const cuda_api::place place = cuda_api::place_of_device(device.device_id);
  const cuda_api::scope inside{place};
  std::shared_ptr<device_allocation<cuda_api>> made;
  try {
    made = std::make_shared<device_allocation<cuda_api>>(place, bytes);
  } catch (const out_of_memory&) {
    wait_for_reaper();
    made = std::make_shared<device_allocation<cuda_api>>(place, bytes);
  }
  std::byte* const address = made->get();
  return freed_by_reaper({std::exchange(made, nullptr), address}, device);
}

}  // namespace

tensor tensor::allocate(DLDevice device, const element_type& type, integers shape) {
  array elements = array::dense(nullptr, device, type, std::move(shape));
  const std::size_t bytes = std::max<std::size_t>(elements.bytes(), 1);
  auto memory = elements.on_gpu() ? allocate_on_gpu(bytes, device) : allocate_on_host(bytes);
  elements.data = static_cast<std::byte*>(memory.get());
  return {std::move(memory), std::move(elements)};
}

void tensor::wait_for_consumers() const {
  if (layout_.on_gpu() && shared_->consumed) wait_for_gpu(layout_.device.device_id);
}

// seam knows the bytes of a GPU by their addresses too.
void tensor::wait_for_copies() const {
  seam::wait_for_copies(std::span{layout_.data, layout_.bytes()}, read_write);
}

}  // namespace seam::python
