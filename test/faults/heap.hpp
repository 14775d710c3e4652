#pragma once

#include <cstddef>

// The program's operator new, which can fail and keeps count. It watches the thread that armed it
// and the threads which that one starts, and never a driver.
namespace faults::heap {

/// Starts watching. The `nth` allocation from now fails, once; none does for 0.
void arm(std::size_t nth);
/// Stops watching, and says whether an allocation failed.
bool disarm();
/// How many of the allocations ever made while it watched have not been freed.
std::size_t live();

}  // namespace faults::heap
