#pragma once

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <seam/adaptor/detail/slab_store.hpp>
#include <seam/adaptor/pool_options.hpp>
#include <seam/memory/basic_policy.hpp>

namespace seam::detail {

/// What a pool shares with those that `on` makes of it: the slabs, and the list of its members.
template <backend B>
class pool_family {
 public:
  pool_family(const B& upstream, const pool_options& options, std::size_t unit)
      : upstream_{upstream}, store_{upstream.driver(), with_environment(options), unit} {}

  [[nodiscard]] slab_store<driver_of<B>>& store() noexcept { return store_; }

  [[nodiscard]] bool has_several() const noexcept { return several_; }

  /// `member` is the domain of a pool. Its type cannot be named until the pool's driver is
  /// complete.
  void add(std::weak_ptr<void> member) {
    const std::lock_guard lock{mutex_};
    std::erase_if(members_, [](const std::weak_ptr<void>& old) { return old.expired(); });
    members_.push_back(std::move(member));
    several_ = members_.size() > 1;
  }

  /// Calls `visit(domain)` for the members other than `own`, with no lock held.
  template <class Domain, class Visit>
  void for_each_other(Domain& own, Visit visit) {
    for (std::size_t i = 0; several_; ++i) {
      std::unique_lock lock{mutex_};
      if (i >= members_.size()) return;
      const std::shared_ptr<void> member = members_[i].lock();
      lock.unlock();
      if (member && member.get() != &own) visit(*static_cast<Domain*>(member.get()));
    }
  }

 private:
  static pool_options with_environment(pool_options options) {
    const char* const exact = std::getenv("SEAM_POOL_EXACT");
    const std::string_view value = exact != nullptr ? exact : "";
    if (!value.empty() && value != "0" && value != "1") {
      throw std::invalid_argument{"SEAM_POOL_EXACT is \"" + std::string{value} +
                                  "\"; set it to 0 or 1"};
    }
    options.exact = options.exact || value == "1";
    return options;
  }

  B upstream_;  // It allocates and frees the slabs, whichever member uses them.
  slab_store<driver_of<B>> store_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<void>> members_;
  std::atomic<bool> several_{false};
};

}  // namespace seam::detail
