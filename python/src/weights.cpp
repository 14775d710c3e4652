#include "weights.hpp"

#include <type_traits>
#include <utility>

#include <seam/adaptor/spilling.hpp>

#include "device.hpp"

namespace seam::python {
namespace {

template <backend B>
class weight_on final : public weight {
 public:
  weight_on(buffer<std::byte, spilling<B>>&& bytes, DLDevice device) noexcept
      : bytes_{std::move(bytes)}, device_{device} {}

  tensor lend(bool writes, std::optional<std::uintptr_t> stream) override {
    return writes ? lend_as(read_write, stream) : lend_as(read_only, stream);
  }

  void read(std::span<std::byte> into) const override { seam::copy(bytes_, into); }

 private:
  template <access_tag A>
  tensor lend_as(A access, [[maybe_unused]] std::optional<std::uintptr_t> stream) {
    auto loan = std::make_shared<decltype(seam::lend(bytes_, access))>(seam::lend(bytes_, access));
    if constexpr (std::is_same_v<B, cuda_device>) {
      cudaStream_t const queue = gpu_policy(device_.device_id, stream).queue();
      if (queue != bytes_.policy().queue()) loan->also_on(queue);
    }
    array layout = array::dense(const_cast<std::byte*>(loan->data()), device_, *find_type("uint8"),
                                {static_cast<std::int64_t>(loan->size())});
    return {std::move(loan), std::move(layout)};
  }

  buffer<std::byte, spilling<B>> bytes_;
  DLDevice device_;
};

template <backend B>
class store_on final : public weight_store {
 public:
  store_on(const B& upstream, DLDevice device, std::size_t budget)
      : memory_{upstream, {.budget = budget}}, device_{device} {}

  [[nodiscard]] std::unique_ptr<weight> add(std::span<const std::byte> bytes) const override {
    buffer<std::byte, spilling<B>> made{bytes.size(), memory_};
    seam::copy(bytes, made);
    return std::make_unique<weight_on<B>>(std::move(made), device_);
  }

  [[nodiscard]] std::unique_ptr<weight> add(file_array<const std::byte> file) const override {
    buffer<std::byte, spilling<B>> made{backed_by, file, memory_};
    return std::make_unique<weight_on<B>>(std::move(made), device_);
  }

  [[nodiscard]] DLDevice device() const noexcept override { return device_; }
  [[nodiscard]] spilling_stats stats() const override { return memory_.stats(); }

 private:
  spilling<B> memory_;
  DLDevice device_;
};

}  // namespace

std::unique_ptr<weight_store> weight_store::open(DLDevice device, std::size_t budget,
                                                 std::optional<std::uintptr_t> stream) {
  if (device.device_type == kDLCPU) {
    return std::make_unique<store_on<host>>(host_policy(), device, budget);
  }
  return std::make_unique<store_on<cuda_device>>(gpu_policy(device.device_id, stream), device,
                                                 budget);
}

}  // namespace seam::python
