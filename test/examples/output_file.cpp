#include "support/output_file.hpp"

#include "support/temporary_folder.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace output_file_test {

using Catch::Matchers::ContainsSubstring;
using seam::examples::appears;
using seam::examples::file_descriptor;
using seam::examples::output_file;

void write(output_file& out, std::string_view text) { out.write(std::span{text}); }

TEST_CASE("an earlier file is replaced at commit and not before", "[output_file]") {
  const seam::test::temporary_folder folder;
  folder.write("out", "earlier");
  for (const bool commits : {false, true}) {
    {
      output_file out{folder.path("out")};
      write(out, "x");
      write(out, "y");
      CHECK(folder.read("out") == "earlier");
      if (commits) out.commit();
    }
    CHECK(folder.read("out") == (commits ? "xy" : "earlier"));
    CHECK(folder.file_count() == 1);
  }
}

TEST_CASE("a live output keeps an earlier file until it has something to write", "[output_file]") {
  const seam::test::temporary_folder folder;
  folder.write("out", "earlier");
  output_file out{folder.path("out"), appears::as_written};
  CHECK(folder.read("out") == "earlier");
  write(out, "x");
  CHECK(folder.read("out") == "x");
  write(out, "y");
  out.commit();
  CHECK(folder.read("out") == "xy");
}

TEST_CASE("a pipe is written and stays a pipe", "[output_file]") {
  const seam::test::temporary_folder folder;
  const std::string path = folder.path("fifo");
  REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  const file_descriptor reader{::open(path.c_str(), O_RDONLY | O_NONBLOCK), path, "cannot open"};
  output_file out{path};
  write(out, "xy");
  out.commit();
  std::string got(3, ' ');
  CHECK(::read(reader.get(), got.data(), got.size()) == 2);
  CHECK(got == "xy ");
  CHECK(std::filesystem::is_fifo(path));
}

TEST_CASE("standard output is written where the shell left it", "[output_file]") {
  const seam::test::temporary_folder folder;
  const std::string path = folder.path("log");
  folder.write("log", "earlier ");
  const file_descriptor log{::open(path.c_str(), O_WRONLY | O_APPEND), path, "cannot open"};
  const file_descriptor before{::dup(STDOUT_FILENO), "standard output", "cannot copy"};
  ::dup2(log.get(), STDOUT_FILENO);
  output_file out{"/dev/stdout"};
  ::dup2(before.get(), STDOUT_FILENO);
  CHECK(out.is_standard_output());
  write(out, "x");
  out.commit();
  CHECK(folder.read("log") == "earlier x");
}

TEST_CASE("failures name the file, and a failed write is not committed", "[output_file]") {
  const seam::test::temporary_folder folder;
  CHECK_THROWS_WITH(output_file{folder.path("")}, ContainsSubstring(folder.path("")));
  CHECK_THROWS_WITH(output_file{folder.path("absent/out")}, ContainsSubstring("absent/out"));
  output_file full{"/dev/full"};
  CHECK_THROWS_WITH(write(full, "x"), ContainsSubstring("/dev/full: "));
  CHECK_THROWS_WITH(full.commit(), ContainsSubstring("incomplete"));
}

}  // namespace output_file_test
