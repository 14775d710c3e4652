// Who may use a file after it was replaced.
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstdint>
#include <tuple>

#include "files/odd_file_system.hpp"

namespace seam::test::access_rights {

constexpr const char* acl_name = "system.posix_acl_access";

/// What `setfacl -m u:USER:rw` makes of mode 600.
std::string acl_for(std::uint32_t user) {
  const auto rule = [](std::uint32_t tag, std::uint32_t rights) { return tag | rights << 16U; };
  const std::uint32_t words[] = {2,   rule(1, 6),  ~0U, rule(2, 6),  user, rule(4, 0),
                                 ~0U, rule(16, 6), ~0U, rule(32, 0), ~0U};
  return {reinterpret_cast<const char*>(words), sizeof words};
}

void set_attribute(const std::string& path, const char* name, const std::string& value) {
  if (::setxattr(path.c_str(), name, value.data(), value.size(), 0) != 0) {
    SKIP("this file system has no " << name);
  }
}

std::string attribute(const std::string& path, const char* name) {
  char value[256];
  const ssize_t size = ::getxattr(path.c_str(), name, value, sizeof value);
  return size < 0 ? "none" : std::string{value, static_cast<std::size_t>(size)};
}

auto rights_of(const std::string& path) {
  struct stat about{};
  REQUIRE(::stat(path.c_str(), &about) == 0);
  return std::tuple{about.st_uid, about.st_gid, about.st_mode, attribute(path, acl_name),
                    attribute(path, "user.note")};
}

void give_away(const std::string& path, uid_t user, gid_t group) {
  if (::chown(path.c_str(), user, group) != 0) SKIP("only root can give a file away");
}

TEST_CASE("a replaced file keeps its access rights") {
  const odd_file_system system{each_way_to_name()};
  const temporary_folder folder;
  const std::string path = folder.path("data");
  folder.write("data", "old");
  SECTION("a mode that the umask forbids") { ::chmod(path.c_str(), 0777); }
  SECTION("another owner and group, with their special bits") {
    give_away(path, 1234, 2345);
    ::chmod(path.c_str(), 06750);
  }
  SECTION("an ACL and an attribute") {
    set_attribute(path, acl_name, acl_for(4321));
    set_attribute(path, "user.note", "kept");
  }
  SECTION("no ACL, in a folder that hands one down") {
    ::chmod(path.c_str(), 0660);
    set_attribute(folder.path(""), "system.posix_acl_default", acl_for(4321));
  }
  const auto before = rights_of(path);
  const auto file = draft_of(path, "new");
  for (const auto& each : std::filesystem::directory_iterator{folder.path("")}) {
    // A write may clear the special bits of the draft, until it is closed.
    CHECK((std::get<2>(rights_of(each.path())) & ~std::get<2>(before)) == 0);
  }
  file.close();
  CHECK(folder.read("data") == "new");
  CHECK(rights_of(path) == before);
}

TEST_CASE("rights that are narrowed during a save stay narrow") {
  const temporary_folder folder;
  const std::string path = folder.path("data");
  folder.write("data", "old");
  const auto file = draft_of(path, "new");
  ::chmod(path.c_str(), 0600);
  file.close();
  CHECK(std::get<2>(rights_of(path)) == (S_IFREG | 0600));
}

TEST_CASE("a new file has the rights that any new file gets") {
  const odd_file_system system{each_way_to_name()};
  const temporary_folder folder;
  SECTION("from the umask") {}
  SECTION("from its folder") {
    set_attribute(folder.path(""), "system.posix_acl_default", acl_for(4321));
  }
  const mode_t before = ::umask(0027);
  folder.write("plain", "new");
  draft_of(folder.path("data"), "new").close();
  ::umask(before);
  CHECK(rights_of(folder.path("data")) == rights_of(folder.path("plain")));
}

TEST_CASE("an ordinary user replaces neither a read-only file nor another user's") {
  const odd_file_system system{each_way_to_name()};
  const temporary_folder folder;
  for (const char* name : {"own", "read-only", "foreign"}) folder.write(name, "old");
  for (const char* name : {"", "own", "read-only"}) give_away(folder.path(name), 1234, 1234);
  ::chmod(folder.path("read-only").c_str(), 0444);
  ::chmod(folder.path("foreign").c_str(), 0666);
  ::chmod(folder.path("").c_str(), 0300);  // Nor may this user list the folder.
  const auto refused = [&](const char* name, const char* cause) {
    try {
      draft_of(folder.path(name), "new").discard();
    } catch (const error& failure) {
      return std::string{failure.what()}.find(cause) != std::string::npos;
    }
    return false;
  };
  CHECK(status_of_fork([&] {
          if (::setgid(1234) != 0 || ::setuid(1234) != 0) return false;
          const auto file = draft_of(folder.path("own"), "new");
          file.sync();
          file.close();
          return refused("read-only", "Permission denied") && refused("foreign", "its owner");
        }) == 0);
  CHECK(folder.read("own") == "new");
  CHECK(folder.read("read-only") == "old");
  CHECK(folder.read("foreign") == "old");
  CHECK(folder.file_count() == 3);
}

}  // namespace seam::test::access_rights
