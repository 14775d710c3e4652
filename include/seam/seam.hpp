#pragma once

/// @file
/// The core, the adaptors, the pipelines, files, channels and the `host` policy, but no vendor
/// header.

#include <seam/adaptor/checked.hpp>
#include <seam/adaptor/forwarding_driver.hpp>
#include <seam/adaptor/pmr.hpp>
#include <seam/adaptor/pool.hpp>
#include <seam/adaptor/spilling.hpp>
#include <seam/adaptor/tracked.hpp>
#include <seam/channel/channel.hpp>
#include <seam/host/host.hpp>
#include <seam/interop/to_mdspan.hpp>
#include <seam/io/chunked_array.hpp>
#include <seam/memory/access.hpp>
#include <seam/memory/allocator.hpp>
#include <seam/memory/basic_policy.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/memory/device_span.hpp>
#include <seam/memory/error.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/memory/lend.hpp>
#include <seam/memory/loan_set.hpp>
#include <seam/memory/mapped_span.hpp>
#include <seam/memory/pin.hpp>
#include <seam/memory/shared_array.hpp>
#include <seam/pipeline/for_each_chunk.hpp>
#include <seam/pipeline/for_each_tile.hpp>
#include <seam/pipeline/for_each_tile_shared.hpp>
#include <seam/platform/streaming_copy.hpp>
#include <seam/scratchpad/scratchpad.hpp>
#include <seam/scratchpad/slot_cache.hpp>
#include <seam/transfer/converted.hpp>
#include <seam/transfer/copy.hpp>
#include <seam/transfer/copy_async.hpp>
#include <seam/transfer/copy_batch.hpp>
#include <seam/transfer/indexed.hpp>
#include <seam/transfer/pending_copies.hpp>
#include <seam/transfer/route_of.hpp>
#include <seam/transfer/thread_engine.hpp>
#include <seam/transfer/wait_all.hpp>

#if defined(__linux__)
#include <seam/io/descriptor_streams.hpp>
#include <seam/io/file_array.hpp>
#include <seam/io/npy_array.hpp>
#else
#include <seam/io/without_files.hpp>
#endif
