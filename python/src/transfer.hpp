#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include <seam/transfer/copy_batch.hpp>

#include "ends.hpp"

namespace seam::python {

/// Copies between arrays of any layout and type, as one `copy_batch`. It keeps what they need
/// besides the arrays themselves. Nothing here touches Python, and the destructor waits.
///
/// An `add` that throws has moved nothing:
/// @throws std::invalid_argument for other shapes, or a target that would be written twice.
/// @throws std::out_of_range for a bad index; `wrong_type` for types that do not convert.
class transfer {
 public:
  using any_end = std::variant<byte_end<host_part>, byte_end<gpu_part>>;

  void add(const selection& from, const selection& to);

  /// From any end of bytes on the host, such as a part of a file. `from` gives the type, the shape
  /// and the rows of the row-major array that those bytes are.
  template <copy_end Bytes>
  void add(Bytes&& bytes, const selection& from, const selection& to) {
    add_stored(detail::lasting_end_of(std::forward<Bytes>(bytes)), from, to);
  }

  /// The row-major bytes of an array that is not empty, as the source of somebody else's copy. It
  /// is valid once this has been `run`, and while this lives. An array on a GPU that is not
  /// row-major is brought to the host for that.
  [[nodiscard]] any_end source(const array& from);

  /// Makes the copies, and waits for them.
  void run() const { seam::copy(batch_); }

  /// Starts the copies, and puts the later work on the arrays' streams behind them.
  void start();
  [[nodiscard]] bool ready() const noexcept { return pending_.ready(); }
  void wait() const { pending_.wait(); }

 private:
  struct wrapped_array {
    gpu_buffer footprint;
    bool has_stream;
  };

  void add_stored(host_part bytes, const selection& from, const selection& to);
  void plan(const selection& from, const selection& to);
  void add_aligned(const selection& from, const selection& to);
  void add_ends(any_end from, any_end to);
  [[nodiscard]] any_end end_for(const selection& elements);
  [[nodiscard]] array temporary(const element_type& type, integers shape);
  [[nodiscard]] array copy_on_host(const selection& from);

  std::deque<wrapped_array> wrapped_;
  std::vector<std::unique_ptr<std::byte[]>> temporaries_;
  copy_batch batch_;
  pending_copy pending_;  // Last, so that it is over before the rest ends.
};

}  // namespace seam::python
