#pragma once

namespace standin::gpu {

/// Whether this thread is running a host function or a kernel.
inline constinit thread_local bool in_user_code = false;

}  // namespace standin::gpu
