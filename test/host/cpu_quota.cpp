#include <catch2/catch_test_macros.hpp>

#include <filesystem>
#include <fstream>
#include <string>

#include <seam/platform/control_groups.hpp>

#include "support/temporary_folder.hpp"

namespace cpu_quota_tests {

/// The files that Linux would show, under a folder of their own.
struct machine {
  machine(const std::string& groups, const std::string& mounts) {
    put("proc/self/cgroup", groups);
    put("proc/self/mountinfo", "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n" + mounts);
  }

  void put(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder.path(name);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path} << text;
  }

  [[nodiscard]] std::size_t quota() const { return seam::detail::cpu_quota(folder.path("")); }

  seam::test::temporary_folder folder;
};

constexpr const char* unified = "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";

TEST_CASE("the least quota from a service up to the root counts", "[cpu]") {
  const machine systemd{"0::/work.slice/job:1.service\n", unified};
  CHECK(systemd.quota() == seam::detail::no_quota);
  systemd.put("sys/fs/cgroup/other.slice/cpu.max", "100000 100000\n");
  systemd.put("sys/fs/cgroup/work.slice/job:1.service/cpu.max", "max 100000\n");
  CHECK(systemd.quota() == seam::detail::no_quota);
  systemd.put("sys/fs/cgroup/work.slice/cpu.max", "600000 100000\n");
  CHECK(systemd.quota() == 6);
  systemd.put("sys/fs/cgroup/work.slice/job:1.service/cpu.max", "250000 100000\n");
  CHECK(systemd.quota() == 3);
}

TEST_CASE("a container with its own namespace finds its quota at the top", "[cpu]") {
  const machine container{"0::/\n", unified};
  container.put("sys/fs/cgroup/cpu.max", "50000 100000\n");
  CHECK(container.quota() == 1);
}

TEST_CASE("the least memory limit counts, in either version", "[cpu]") {
  const machine both{"3:memory:/job\n0::/a/b\n",
                     std::string{unified} + "31 22 0:27 / /old rw - cgroup cgroup rw,memory\n"};
  const auto limit = [&] { return seam::detail::memory_limit(both.folder.path("")); };
  both.put("sys/fs/cgroup/a/b/memory.max", "max\n");
  CHECK(limit() == seam::detail::no_quota);
  both.put("sys/fs/cgroup/a/memory.max", "8589934592\n");
  CHECK(limit() == 8589934592U);
  both.put("old/job/memory.limit_in_bytes", "4096\n");
  CHECK(limit() == 4096);
}

TEST_CASE("a mounted group's name may hold a backslash", "[cpu]") {
  const machine nested{"0::/a\\x2db.scope\n",
                       "30 22 0:26 /a\\134x2db.scope /my\\040groups rw - cgroup2 cgroup2 rw\n"};
  nested.put("my groups/cpu.max", "200000 100000\n");
  CHECK(nested.quota() == 2);
}

TEST_CASE("version 1 is read where only the container's group is mounted", "[cpu]") {
  const machine docker{
      "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n",
      "31 22 0:27 /other /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
      "32 22 0:28 /docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"};
  docker.put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  docker.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(docker.quota() == seam::detail::no_quota);
  docker.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
  CHECK(docker.quota() == 4);
}

}  // namespace cpu_quota_tests
