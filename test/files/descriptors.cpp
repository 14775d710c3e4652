// read_from and write_to on sockets of messages, and on descriptors that cannot be used.
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <stop_token>
#include <thread>

#include "files/odd_file_system.hpp"
#include "support/file_cases.hpp"

namespace seam::test::descriptors {

using Catch::Matchers::ContainsSubstring;

struct two_ends {
  two_ends() = default;
  explicit two_ends(int type) { REQUIRE(::socketpair(AF_UNIX, type, 0, ends) == 0); }
  two_ends(const two_ends&) = delete;
  two_ends& operator=(const two_ends&) = delete;
  ~two_ends() {
    close(0);
    close(1);
  }

  void close(int end) {
    if (ends[end] >= 0) ::close(std::exchange(ends[end], -1));
  }

  void send(std::span<const std::byte> message) const {
    while (::send(ends[1], message.data(), message.size(), MSG_NOSIGNAL) < 0 && errno == EAGAIN) {
      std::this_thread::yield();
    }
  }

  /// Passes what comes to the first end on to `got`.
  void read_all() {
    const auto note = [&](auto& in) {
      for (const int value : in.map(read_only)) got.push_back(value);
    };
    for_each_chunk(host{}, chunk_input<int>(read_from(ends[0]), {.size = 100}), note);
  }

  int ends[2]{-1, -1};
  std::vector<int> got;
};

TEST_CASE("messages of any size are joined into elements") {
  const int type = GENERATE(SOCK_SEQPACKET, SOCK_DGRAM);
  two_ends sockets{type | GENERATE(0, static_cast<int>(SOCK_NONBLOCK))};
  const std::vector<int> values = counting(60'000);
  const std::jthread sender{[&] {
    std::span<const std::byte> rest = std::as_bytes(std::span{values});
    for (std::size_t size = 1; !rest.empty(); size = size * 3 % 100'003) {
      sockets.send(rest.first(std::min(size, rest.size())));
      rest = rest.subspan(std::min(size, rest.size()));
    }
    type == SOCK_DGRAM ? ::shutdown(sockets.ends[0], SHUT_RD)
                       : ::shutdown(sockets.ends[1], SHUT_WR);
  }};
  sockets.read_all();
  CHECK(bool{sockets.got == values});
}

TEST_CASE("a reader that ends within a message reports the rest as lost") {
  const two_ends sockets{SOCK_SEQPACKET};
  const std::vector<int> values = counting(10);
  sockets.send(std::as_bytes(std::span{values}));
  const reported_errors reported;
  std::vector<int> header(2);
  CHECK(read_from{sockets.ends[0]}(std::span{header}) == 2);
  CHECK_THAT(reported_errors::take(), ContainsSubstring("32 bytes of a message"));
}

TEST_CASE("a datagram socket with no address and no peer is refused") {
  two_ends unbound;
  unbound.ends[0] = ::socket(GENERATE(AF_UNIX, AF_INET), SOCK_DGRAM, 0);
  CHECK_THROWS_WITH(unbound.read_all(), ContainsSubstring("bind or connect"));
}

TEST_CASE("an empty message is not taken for the end") {
  const int type = GENERATE(SOCK_SEQPACKET, SOCK_DGRAM);
  two_ends sockets{type};
  const std::vector<int> values = counting(4);
  for (const auto& [first, count] : {std::pair{0U, 2U}, {2U, 0U}, {2U, 0U}, {2U, 2U}, {4U, 0U}}) {
    sockets.send(std::as_bytes(std::span{values}.subspan(first, count)));
  }
  sockets.close(1);
  if (type == SOCK_DGRAM) {
    CHECK_THROWS_WITH(sockets.read_all(), ContainsSubstring("empty datagram"));
  } else {
    sockets.read_all();
  }
  CHECK(sockets.got == counting(type == SOCK_DGRAM ? 2 : 4));
}

TEST_CASE("messages that end inside an element are refused after the whole ones") {
  two_ends sockets{SOCK_SEQPACKET};
  const std::vector<int> values = counting(3);
  sockets.send(std::as_bytes(std::span{values}).first(9));
  sockets.close(1);
  CHECK_THROWS_WITH(sockets.read_all(), ContainsSubstring("inside an element"));
  CHECK(sockets.got == counting(2));
}

TEST_CASE("datagrams that the socket had no room for are reported") {
  two_ends sockets;
  for (int& end : sockets.ends) end = ::socket(AF_INET, SOCK_DGRAM, 0);
  sockaddr_in own{};
  own.sin_family = AF_INET;
  own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* const address = reinterpret_cast<sockaddr*>(&own);
  socklen_t size = sizeof own;
  const int room = 4096;
  if (::bind(sockets.ends[0], address, size) != 0 ||
      ::getsockname(sockets.ends[0], address, &size) != 0 ||
      ::setsockopt(sockets.ends[0], SOL_SOCKET, SO_RCVBUF, &room, sizeof room) != 0 ||
      ::connect(sockets.ends[1], address, size) != 0) {
    SKIP("there is no loopback interface");
  }
  const std::vector<int> values = counting(256);
  for (int i = 0; i < 100; ++i) sockets.send(std::as_bytes(std::span{values}));
  if (detail::dropped_messages(sockets.ends[0]) == 0) SKIP("this system counts no drops");
  CHECK_THROWS_WITH(sockets.read_all(), ContainsSubstring("dropped datagrams"));
}

TEST_CASE("a descriptor that cannot be read throws at once") {
  const temporary_folder folder;
  two_ends wrong;
  std::string cause = "not open for reading";
  SECTION("a pipe's other end") {
    REQUIRE(::pipe(wrong.ends) == 0);
    std::swap(wrong.ends[0], wrong.ends[1]);
  }
  SECTION("a path") { wrong.ends[0] = ::open(folder.path("").c_str(), O_PATH); }
  SECTION("a folder") {
    wrong.ends[0] = ::open(folder.path("").c_str(), O_RDONLY);
    cause = "directory";
  }
  SECTION("a listening socket") {
    wrong.ends[0] = ::socket(AF_UNIX, SOCK_STREAM, 0);
    const sockaddr any_name{AF_UNIX, {}};
    REQUIRE(::bind(wrong.ends[0], &any_name, sizeof(sa_family_t)) == 0);
    REQUIRE(::listen(wrong.ends[0], 1) == 0);
    cause = "accept()";
  }
  CHECK_THROWS_WITH(wrong.read_all(), ContainsSubstring(cause));
}

TEST_CASE("a write that cannot succeed throws, and raises no signal") {
  const std::vector<int> values(1 << 20);
  const auto write = [&](int descriptor) { write_to{descriptor}(std::span{values}); };
  two_ends pipe;
  REQUIRE(::pipe2(pipe.ends, GENERATE(0, O_NONBLOCK)) == 0);
  CHECK_THROWS_WITH(write(pipe.ends[0]), ContainsSubstring("Bad file descriptor"));
  {
    const std::jthread leaves_early{[&] {
      detail::becomes_ready(pipe.ends[0], false, -1);
      pipe.close(0);
    }};
    CHECK_THROWS_WITH(write(pipe.ends[1]), ContainsSubstring("Broken pipe"));
  }
  const two_ends messages{SOCK_SEQPACKET};
  const int room = 4096;
  REQUIRE(::setsockopt(messages.ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room) == 0);
  CHECK_THROWS_WITH(write(messages.ends[1]), ContainsSubstring("too long"));

  const temporary_folder folder;
  const file_draft file{folder.path("data")};
  const size_limit full{1 << 20};
  CHECK_THROWS_WITH(write(file.descriptor()), ContainsSubstring("after 1048576 bytes"));
}

TEST_CASE("a std::stop_token ends a read of a silent socket") {
  const two_ends socket{SOCK_STREAM};
  read_from read{socket.ends[0]};
  int value = 0;
  std::size_t count = 1;
  std::jthread reader{
      [&](const std::stop_token& stop) { count = read(std::span<int>{&value, 1}, stop); }};
  reader.request_stop();
  reader.join();
  CHECK(count == 0);
}

}  // namespace seam::test::descriptors
