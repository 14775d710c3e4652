// Each case is a driver with a member that has a hook's name, and cannot be used as that hook.
// With no CASE the file compiles, which shows that only the case fails.
#include <seam/seam.hpp>

#include <cstddef>
#include <span>
#include <utility>

namespace seam::test::misuse_of_hooks {

struct device_driver : detail::host_driver {
  using host_driver::host_driver;
#if CASE == 1
  void finish(int timeout);
#elif CASE == 2
  void fill(auto& to, std::size_t bytes);
#elif CASE == 3
  void admit(memory& of, side holder);
  void admit(memory& of);
#elif CASE == 4
  bool drains = true;
#elif CASE == 5
  static constexpr bool drains() { return true; }
#elif CASE == 6
  void deallocate_in_order(memory& freed) noexcept;
#elif CASE == 7
  int copy_end(memory& of);
#elif CASE == 13
  struct end {
    std::size_t offset;
  };
  end copy_end(memory& of);
  route_info route(const end& to, const end& from);
  void copy_boxes(const end& to, const end& from, std::span<const box_copy> boxes);
  void copy_blocks(const end& to, const end& from, const block_copy& blocks);
#elif CASE == 8
 private:
  void order();
#endif
};

struct adaptor_driver : forwarding_driver<host> {
  using forwarding_driver::forwarding_driver;
#if CASE == 9
  void copy(memory& to, memory& from, std::size_t bytes);
#elif CASE == 10
  int lent = 0;
#elif CASE == 11
  void retired(memory& of);
#endif
};

struct final_driver final : detail::host_driver {
  using host_driver::host_driver;
#if CASE == 12
  void pin(std::span<std::byte> range);
#endif
};

void open_policies() {
  const basic_policy<device_driver> device{std::in_place, host_options{}};
  const basic_policy<adaptor_driver> adaptor{std::in_place, host{}};
  const basic_policy<final_driver> sealed{std::in_place, host_options{}};
}

}  // namespace seam::test::misuse_of_hooks
