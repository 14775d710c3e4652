#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// Reads the CPU quota and the memory limit of Linux's control groups, version 1 and 2.
namespace seam::detail {

inline constexpr std::size_t no_quota = std::numeric_limits<std::size_t>::max();

/// The whole of a small file; nothing if it cannot be read.
inline std::string read_text(const std::string& path) {
  std::string text;
  const auto close = [](std::FILE* opened) { std::fclose(opened); };
  const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "re"), close};
  for (int next = 0; file && (next = std::fgetc(file.get())) != EOF;) {
    text += static_cast<char>(next);
  }
  return text;
}

inline std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> fields{1};
  for (const char each : text)
    each == separator ? void(fields.emplace_back()) : fields.back().push_back(each);
  return fields;
}

/// A path of /proc/self/mountinfo, where a space or a backslash is written as three octal digits.
inline std::string unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    const long code = std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

/// Whether a list such as "rw,cpu,cpuacct" names the controller.
inline bool lists(const std::string& list, const std::string& controller) {
  return (',' + list + ',').find(',' + controller + ',') != std::string::npos;
}

/// The quota of one group's folder, in CPUs, rounded up.
inline std::size_t quota_in(const std::string& folder, bool version_2) {
  const std::string text = version_2 ? read_text(folder + "/cpu.max")
                                     : read_text(folder + "/cpu.cfs_quota_us") +
                                           read_text(folder + "/cpu.cfs_period_us");
  char* rest = nullptr;
  const long long quota = std::strtoll(text.c_str(), &rest, 10);  // "max" or -1 means none.
  const long long period = std::strtoll(rest, nullptr, 10);
  return quota > 0 && period > 0 ? static_cast<std::size_t>((quota - 1) / period + 1) : no_quota;
}

/// The memory limit of one group's folder, in bytes.
inline std::size_t memory_limit_in(const std::string& folder, bool version_2) {
  const std::string text =
      read_text(folder + (version_2 ? "/memory.max" : "/memory.limit_in_bytes"));
  const long long limit = std::strtoll(text.c_str(), nullptr, 10);  // "max" means none.
  return limit > 0 ? static_cast<std::size_t>(limit) : no_quota;
}

/// This process's group in one hierarchy, from the text of /proc/self/cgroup.
inline std::string own_group(const std::string& groups, const std::string& controller,
                             bool version_2) {
  for (const std::string& line : split(groups, '\n')) {
    const auto fields = split(line, ':');  // The number, the controllers and the path.
    if (fields.size() >= 3 && (version_2 ? fields[1].empty() : lists(fields[1], controller))) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return {};
}

/// The least of a controller's limits, over this process's group and the groups above it. `root`
/// goes before every path.
inline std::size_t least_limit(const std::string& root, const std::string& controller,
                               std::size_t (*limit_in)(const std::string& folder, bool version_2)) {
  const std::string groups = read_text(root + "/proc/self/cgroup");
  std::size_t least = no_quota;
  for (const std::string& line : split(read_text(root + "/proc/self/mountinfo"), '\n')) {
    // Field 3 is the group that is mounted, and 4 where. The last three are the file system's type,
    // source and options.
    const auto fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool version_2 = type == "cgroup2";
    if (!version_2 && (type != "cgroup" || !lists(fields.back(), controller))) continue;

    const std::string mounted = fields[3] == "/" ? "" : unescaped(fields[3]);
    const std::string own = own_group(groups, controller, version_2);
    if (!(own + '/').starts_with(mounted + '/')) continue;
    std::string folder = root + unescaped(fields[4]);
    for (const std::string& name : split(std::string_view{own}.substr(mounted.size()), '/')) {
      folder += '/' + name;
      if (const std::size_t quota = limit_in(folder, version_2); quota < least) least = quota;
    }
  }
  return least;
}

/// In CPUs.
inline std::size_t cpu_quota(const std::string& root = {}) {
  return least_limit(root, "cpu", quota_in);
}

/// In bytes.
inline std::size_t memory_limit(const std::string& root = {}) {
  return least_limit(root, "memory", memory_limit_in);
}

}  // namespace seam::detail
