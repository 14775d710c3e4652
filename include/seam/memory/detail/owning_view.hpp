#pragma once

namespace seam::detail {

/// A view that also owns what it views. A temporary returns this, so that the view cannot dangle.
template <class View, class Owner>
struct owning_view : View {
  Owner owner;
};

}  // namespace seam::detail
