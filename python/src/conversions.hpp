#pragma once

#include <seam/transfer/detail/host_side.hpp>

#include "element_types.hpp"

namespace seam::python {

[[nodiscard]] bool converts(const element_type& from, const element_type& to) noexcept;

/// What `seam::converted` makes, for types that are known only at run time: the elements of `end`,
/// which are `stored`, as elements of `shown`. The two types convert.
[[nodiscard]] detail::host_part converted_part(const detail::host_part& end,
                                               const element_type& stored,
                                               const element_type& shown);

}  // namespace seam::python
