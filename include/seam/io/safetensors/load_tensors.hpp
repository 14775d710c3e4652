#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <seam/io/safetensors/stored_tensor.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/transfer/copy_batch.hpp>

namespace seam {

/// Where `load_tensors` has put one tensor.
template <backend B>
struct loaded_tensor {
  /// It may hold other tensors too.
  std::shared_ptr<buffer<std::byte, B>> block;
  /// Of the tensor's first byte in the block. It is a multiple of 256.
  std::size_t offset = 0;
  /// The number of bytes.
  std::size_t size = 0;

  /// The tensor's part of the block, to copy or to lend.
  [[nodiscard]] auto bytes() const { return block->slice(offset, size); }
};

namespace detail {

/// The tensors that share one allocation.
struct tensor_block {
  struct member {
    std::size_t index;
    std::size_t offset;
  };
  std::vector<member> members;
  std::size_t bytes = 0;
};

/// A driver takes long over each allocation and rounds it up, CUDA's to 2 MiB. So small tensors
/// share blocks, and a large one has its own.
inline std::vector<tensor_block> pack_tensors(std::span<const stored_tensor> tensors) {
  constexpr std::size_t block_bytes = std::size_t{64} << 20U;
  constexpr std::size_t alignment = 256;
  std::vector<tensor_block> blocks;
  tensor_block shared;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const std::size_t bytes = tensors[i].size();
    if (bytes >= block_bytes / 2) {
      blocks.push_back({{{i, 0}}, bytes});
      continue;
    }
    if (round_up(shared.bytes, alignment) + bytes > block_bytes) {
      blocks.push_back(std::exchange(shared, {}));
    }
    const std::size_t offset = bytes == 0 ? 0 : round_up(shared.bytes, alignment);
    shared.members.push_back({i, offset});
    if (bytes != 0) shared.bytes = offset + bytes;
  }
  if (!shared.members.empty()) blocks.push_back(std::move(shared));
  return blocks;
}

/// Tensors that follow each other both in their file and in the block are one copy.
template <backend B>
copy_batch copies_into(buffer<std::byte, B>& memory, const tensor_block& block,
                       std::span<const stored_tensor> tensors) {
  copy_batch batch;
  const auto& members = block.members;
  for (std::size_t first = 0, end = 1; first < members.size(); first = end++) {
    const stored_tensor& tensor = tensors[members[first].index];
    std::size_t bytes = tensor.size();
    while (end < members.size() && members[end].offset == members[first].offset + bytes &&
           tensors[members[end - 1].index].adjoins(tensors[members[end].index])) {
      bytes += tensors[members[end++].index].size();
    }
    const auto target = memory.slice(members[first].offset, bytes);
    end == first + 1 ? batch.add(tensor, target) : batch.add(tensor.file_from_here(bytes), target);
  }
  return batch;
}

}  // namespace detail

/// Reads tensors, or parts of them, into new memory of the policy, all side by side. The results
/// are in the same order. Those under 32 MiB share blocks of up to 64 MiB, and a block is freed
/// with the last of its tensors.
/// @throws out_of_memory, error
template <backend B>
[[nodiscard]] std::vector<loaded_tensor<B>> load_tensors(std::span<const stored_tensor> tensors,
                                                         const B& policy) {
  std::vector<loaded_tensor<B>> loaded(tensors.size());
  std::vector<pending_copy> pending;
  std::exception_ptr failure = detail::failure_of([&] {
    // Each block is allocated while the earlier ones are being filled. Even an empty tensor gets an
    // address, which other libraries ask for.
    for (const detail::tensor_block& block : detail::pack_tensors(tensors)) {
      const auto memory =
          std::make_shared<buffer<std::byte, B>>(std::max<std::size_t>(block.bytes, 1), policy);
      for (const auto [index, offset] : block.members) {
        loaded[index] = {memory, offset, tensors[index].size()};
      }
      pending.push_back(copy_async(detail::copies_into(*memory, block, tensors)));
    }
  });
  // A file that has shrunk fails many copies, and the first says all that there is to say.
  for (const pending_copy& each : pending) {
    const std::exception_ptr thrown = detail::failure_of([&] { each.wait(); });
    if (!failure) failure = thrown;
  }
  if (failure) std::rethrow_exception(failure);
  return loaded;
}

}  // namespace seam
