#pragma once

/// @file
/// The core, the adaptors, the pipelines, files, channels and the `host` policy, but no vendor
/// header.

#include <seam/adaptor/checked.hpp>
#include <seam/adaptor/forwarding_driver.hpp>
#include <seam/adaptor/pmr.hpp>
#include <seam/adaptor/pool.hpp>
#include <seam/adaptor/tracked.hpp>
#include <seam/channel/channel.hpp>
#include <seam/core/access.hpp>
#include <seam/core/allocator.hpp>
#include <seam/core/basic_policy.hpp>
#include <seam/core/buffer.hpp>
#include <seam/core/copy.hpp>
#include <seam/core/copy_async.hpp>
#include <seam/core/device_span.hpp>
#include <seam/core/error.hpp>
#include <seam/core/error_handler.hpp>
#include <seam/core/lend.hpp>
#include <seam/core/loan_set.hpp>
#include <seam/core/mapped_span.hpp>
#include <seam/core/pin.hpp>
#include <seam/core/shared_array.hpp>
#include <seam/host/host.hpp>
#include <seam/interop/to_mdspan.hpp>
#include <seam/platform/streaming_copy.hpp>
#include <seam/scratch/for_each_chunk.hpp>
#include <seam/scratch/for_each_tile.hpp>
#include <seam/scratch/for_each_tile_shared.hpp>
#include <seam/scratch/scratchpad.hpp>
#include <seam/scratch/slot_cache.hpp>
#include <seam/scratch/thread_engine.hpp>
#include <seam/scratch/wait_all.hpp>

#if defined(__linux__)
#include <seam/staging/descriptor_streams.hpp>
#include <seam/staging/file_copy.hpp>
#else
#include <seam/staging/without_files.hpp>
#endif
