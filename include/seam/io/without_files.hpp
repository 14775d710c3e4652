#pragma once

// Where there is no Linux, a program that uses files is told why it does not compile.
#if !defined(__linux__)

namespace seam {

template <class T>
class file_array {
  static_assert(sizeof(T) == 0, "seam::file_array needs Linux; read the file into host memory");
};

struct file_draft_options {
  bool replace = false;
};

class file_draft {
 public:
  template <class Path>
  explicit file_draft(const Path& /*path*/, const file_draft_options& /*options*/ = {}) {
    static_assert(sizeof(Path) == 0, "seam::file_draft needs Linux; write the file yourself");
  }
};

template <class T, auto Rank, class... Arguments>
void open_npy(const Arguments&... /*arguments*/) {
  static_assert(sizeof(T) == 0, "seam::open_npy needs Linux; read the file into host memory");
}

template <class T, class... Arguments>
void create_npy(const Arguments&... /*arguments*/) {
  static_assert(sizeof(T) == 0, "seam::create_npy needs Linux; write the file yourself");
}

template <class Descriptor>
void read_from(Descriptor /*descriptor*/) {
  static_assert(sizeof(Descriptor) == 0, "seam::read_from needs Linux; pass a reader of your own");
}

template <class Descriptor>
void write_to(Descriptor /*descriptor*/) {
  static_assert(sizeof(Descriptor) == 0, "seam::write_to needs Linux; pass a writer of your own");
}

}  // namespace seam

#endif
