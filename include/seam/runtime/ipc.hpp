#pragma once

#include <concepts>
#include <cstddef>
#include <memory>

#include <seam/memory/buffer.hpp>
#include <seam/memory/lend.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/ipc_steps.hpp>
#include <seam/runtime/ipc_handle.hpp>

namespace seam {

/// A CUDA or HIP policy, or an adaptor over one.
template <class B>
concept ipc_backend = pointer_backend<B> && requires {
  detail::ipc_calls<typename detail::root_driver_of<B>::api>::format;
};

namespace detail {

/// Makes every later import follow the work that is on the queue now. Needs a scope, and a loan of
/// the whole block.
template <class Api, driver D, class Root>
void publish_work(ipc_fields& fields, block<D>& exported, const Root& root) {
  if constexpr (shares_events<Api>) {
    // All the exports of a block use one event.
    if (!exported.ipc_event) {
      exported.ipc_event = std::make_shared<owned_event<Api>>(
          owned_event<Api>{root.place(), ipc_calls<Api>::create_event()});
    }
    const auto event = static_cast<owned_event<Api>*>(exported.ipc_event.get())->get();
    fields.event = ipc_calls<Api>::export_event(event);
    Api::record(event, root.queue());
  } else {
    root.finish();
  }
}

}  // namespace detail

/// Names a buffer to other processes, without a copy. An import follows the work that is on the
/// policy's queue now; to publish later work, export again. On HIP this call waits for that work,
/// and on CUDA it does not.
///
/// The buffer must outlive every import of it.
///
/// seam cannot see the importers, so they have to say when they are done. If the buffer ends first,
/// the runtime's behaviour is undefined, and a pool gives the memory to its next owner at once.
///
/// | Buffer | By default |
/// |---|---|
/// | of `cuda_device`, or of `hip_unified` in replicated mode | exported |
/// | the same under `checked` or `tracked`, or of a pool with `exact` | exported |
/// | of any other pool, even while it has its slab to itself | refused |
/// | from `buffer::wrap` or `from_dlpack` | exported if it is the whole of its allocation |
/// | of `cuda_pinned`, or of `hip_unified` in zero-copy mode | always refused: it is the host's |
/// | of `cuda_managed`, `cuda_gdr` or `cudaMallocAsync` | always refused: not from `cudaMalloc` |
///
/// Below its allocations, CUDA packs memory into blocks of 2 MiB and maps whole blocks. So an
/// importer that runs past its buffer may reach a neighbour, as with `cudaIpcGetMemHandle` itself.
/// For an importer that you do not trust, make the buffer's size a multiple of 2 MiB.
/// @throws unsupported, with the reason, for memory that the runtime cannot export; and for a
/// buffer that shares its allocation, as a pooled one does, unless `exposure` allows that.
/// @throws coherence_error if a guard of the buffer is held.
/// @throws error
template <class T, ipc_backend B>
[[nodiscard]] ipc_handle export_ipc(buffer<T, B>& from,
                                    ipc_exposure exposure = ipc_exposure::buffer_only,
                                    source_site where = source_site::here()) {
  using api = typename detail::root_driver_of<B>::api;
  using calls = detail::ipc_calls<api>;
  detail::ipc_fields fields{
      .format = calls::format, .bytes = from.size_bytes(), .element_bytes = sizeof(T)};
  if (from.empty()) return detail::internals::make<ipc_handle>(fields);

  const auto& root = detail::root_driver(from.policy());
  root.check_queue();
  detail::fix_place(*detail::internals::of(from).target, where);
  // The loan puts the queue behind the buffer's asynchronous copies.
  const auto loan = lend(from, read_write, where);
  const typename api::scope inside{root.place()};
  detail::export_allocation<api>(fields, reinterpret_cast<std::byte*>(loan.data()), from.policy());
  auto& block = *detail::internals::of(from).target;
  if (exposure == ipc_exposure::buffer_only) {
    detail::require_own_allocation(fields, alignof(T), block.adopted, from.policy());
  }
  detail::publish_work<api>(fields, block, root);
  return detail::internals::make<ipc_handle>(fields);
}

/// A buffer over the memory that another process exported. The policy's queue, and so every guard,
/// follows the exporter's work up to the export; the host does not wait. `T` is the exporter's
/// element, or `std::byte`.
///
/// Destroying the buffer waits for its work. Only after that may the exporter free its own.
///
/// To hand results back and keep the buffer, end its guards, wait for its `copy_async`s, call
/// `finish()` on its policy, and then tell the exporter.
///
/// An import follows the buffer's latest export, whichever handle it is given. The runtime reuses
/// the mapping while an earlier import lives. The policy's device must be the exporter's, or a peer
/// of it. A process's first export or import may wait for the device.
/// @throws std::invalid_argument for a handle of another runtime or element size, or a damaged one.
/// @throws error if the runtime cannot open it, as in the process that exported it.
template <class T, ipc_backend B>
  requires adopting_backend<B>
[[nodiscard]] buffer<T, B> import_ipc(const ipc_handle& handle, const B& policy,
                                      source_site where = source_site::here()) {
  using api = typename detail::root_driver_of<B>::api;
  const detail::ipc_fields& fields = detail::internals::of(handle);
  detail::check_handle<api>(fields, sizeof(T), std::same_as<T, std::byte>);
  if (fields.bytes == 0) return buffer<T, B>{policy};

  auto& root = detail::root_driver(policy);
  root.check_queue();
  const auto opened = std::make_shared<detail::ipc_import<api>>(root.place(), fields, alignof(T));
  if constexpr (detail::shares_events<api>) root.join(opened->event());
  return detail::internals::make<buffer<T, B>>(detail::block_handle<B>{
      policy, {fields.bytes, alignof(T), side::device, where}, opened->start(), opened});
}

}  // namespace seam
