#include <seam/seam.hpp>

#include <atomic>

template <seam::backend B>
struct counting_driver : seam::forwarding_driver<B> {
  using seam::forwarding_driver<B>::forwarding_driver;

  auto allocate(const seam::allocation_request& request) {
    ++allocations;
    return this->next().allocate(request);
  }

  std::atomic<int> allocations{0};
};

int main() {
  using counted = seam::basic_policy<counting_driver<seam::host>>;
  const counted policy{std::in_place, seam::host{}};
  const seam::buffer<float, counted> samples{1000, policy};
  return policy.driver().allocations == 1 ? 0 : 1;
}
