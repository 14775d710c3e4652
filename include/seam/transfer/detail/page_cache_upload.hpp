#pragma once

#include <cstddef>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <seam/transfer/detail/engine_transfer.hpp>
#include <seam/transfer/detail/page_source.hpp>

// The route of `file_route::mapped`: the device reads a file straight from the page cache.
namespace seam::detail {

template <class Link>
concept pins_mappings =
    requires(const typename Link::endpoint& endpoint, std::span<const std::byte> pages) {
      endpoint.pin_mapping(pages, std::shared_ptr<const void>{});
    };

/// Null if the copy takes this route, and otherwise the reason.
template <class Link, staged_driver D>
const char* page_cache_obstacle(const staging_engine<Link>& engine, const device_part<D>& part,
                                const host_part& host, bool upload) {
  constexpr std::size_t smallest_copy = std::size_t{1} << 20U;
  if (host.side.pages == nullptr || !upload) return "this is no upload from a mapped file";
  if (!pins_mappings<Link>) return "this API cannot pin the page cache, so the file is read";
  if (const staging_route forced = internals::of(engine).forced_route();
      forced == staging_route::staged || forced == staging_route::mapped) {
    return "the CPU makes this policy's copies, so the file is read";
  }
  if (!host.shape.dense() || !part.shape.dense()) return "an end has gaps, so the file is read";
  if (host.shape.bytes() < smallest_copy) return "the copy is under 1 MiB, so the file is read";
  return host.side.pages->obstacle(host.side.object);
}

template <class Link>
page_pinner pinner_of([[maybe_unused]] const staging_engine<Link>& engine) {
  if constexpr (pins_mappings<Link>) {
    return {&end_type<Link>,
            [&](std::span<const std::byte> pages, std::shared_ptr<const void> map) {
              return internals::of(engine).endpoint().pin_mapping(pages, std::move(map));
            }};
  } else {
    return {};
  }
}

/// Uploads `file` to the part's packed bytes from `first` on, behind `after`. Each stretch is
/// pinned while the one before it is on the link. One that cannot be pinned is staged.
template <class Link, staged_driver D>
void upload_from_page_cache(const staging_engine<Link>& engine, const device_part<D>& part,
                            std::size_t first, const host_part& file,
                            const std::optional<typename D::fence>& after) {
  // A driver may make a short copy with the CPU.
  constexpr std::size_t shortest_dma = std::size_t{128} << 10U;
  struct in_flight {
    std::shared_ptr<void> keeper;
    std::optional<engine_transfer<D>> copy{};
  };
  const page_pinner pinner = pinner_of(engine);
  std::list<in_flight> started;
  std::exception_ptr failure;
  const auto attempt = [&](auto step) {
    const std::exception_ptr thrown = failure_of(step);
    if (!failure) failure = thrown;
  };
  const auto finish_oldest = [&] {
    attempt([&] { started.front().copy->finish(); });
    started.pop_front();
  };
  for (std::size_t done = 0; done < file.shape.bytes() && !failure;) {
    attempt([&] {
      const std::size_t at = file.shape.begin() + done;
      const file_stretch next =
          file.side.pages->pin(file.side.object, at, file.shape.bytes() - done, pinner);
      const host_part from = next.pinned != nullptr && next.bytes >= shortest_dma
                                 ? host_part::of({next.pinned, next.bytes})
                                 : host_part{file.side, box_shape::run(at, next.bytes)};
      std::list<in_flight> one(1);
      one.front().keeper = next.keeper;
      one.front().copy.emplace(engine, part, first + done, from, true).start(after, true);
      started.splice(started.end(), one);
      done += next.bytes;
    });
    if (started.size() > 1) finish_oldest();
  }
  while (!started.empty()) finish_oldest();
  if (failure) std::rethrow_exception(failure);
  // Pinned pages outlast a file that shrinks. If it did meanwhile, reading its last byte throws.
  std::byte last{};
  file.side.read_box({file.shape.end() - 1, 0, 1, 1, 1, 1}, &last, plain_copy{});
}

}  // namespace seam::detail
