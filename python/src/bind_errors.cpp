// Turns the library's exceptions into Python's.
#include <array>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include <seam/io/file_error.hpp>
#include <seam/io/safetensors/format_error.hpp>
#include <seam/memory/error.hpp>

#include "bindings.hpp"
#include "errors.hpp"

namespace seam::python {
namespace nb = nanobind;

namespace {

PyObject* error_class = nullptr;
PyObject* unsupported_class = nullptr;

/// The library's advice is for C++ programs. From `mark` on, a message says `advice` instead.
struct rewording {
  std::string_view mark;
  std::string_view advice;
};

constexpr std::array rewordings{
    rewording{"no usable NVIDIA GPU and driver;",
              "no usable NVIDIA GPU and driver; check that nvidia-smi lists one, with a driver for "
              "this build's CUDA, and that CUDA_VISIBLE_DEVICES does not hide it, or ask for "
              "device='cpu'"},
    rewording{"this cannot be done while its stream is being captured",
              "seam cannot copy on a stream that is being captured into a CUDA graph; copy before "
              "the capture, or between replays"},
    rewording{"a graph cannot ",
              "seam's copies cannot be captured into a CUDA graph; make them before the capture"},
    rewording{"this memory is on the other side;",
              "the array says that it is on a GPU, but its memory is not"},
    rewording{"buffer::wrap was given",
              "the array's shape and strides reach beyond its memory on the GPU"},
    rewording{"; free or trim other allocations", "; drop other tensors first"},
    rewording{"; update the driver, or use another policy", "; update the driver"},
    rewording{"; use file_route::cached", "; use route='cached'"},
    rewording{"; for_each_chunk reads pipes and devices", ""},
    rewording{"; use file_route::cached", "; leave out the route"},
    rewording{"std::bad_alloc", "the host has too little memory"},
};

/// A message may quote a path or a header, whose bytes need not be UTF-8.
nb::object message_of(const std::exception& failure) {
  std::string text = failure.what();
  for (const auto& [mark, advice] : rewordings) {
    if (const std::size_t at = text.find(mark); at != std::string::npos) {
      text.replace(at, std::string::npos, advice);
    }
  }
  return nb::bytes{text.data(), text.size()}.attr("decode")("utf-8", "backslashreplace");
}

void raise_as(PyObject* type, const std::exception& failure) {
  PyErr_SetObject(type, message_of(failure).ptr());
}

/// `OSError` chooses its subclass, such as `FileNotFoundError`, by the number.
void raise_os_error(long number, const std::exception& failure) {
  PyErr_SetObject(PyExc_OSError, nb::make_tuple(number, message_of(failure)).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const file_error& failure) {
    raise_os_error(failure.error_number(), failure);
  } catch (const format_error& failure) {
    raise_as(PyExc_ValueError, failure);
  } catch (const unsupported& failure) {
    raise_as(unsupported_class, failure);
  } catch (const error& failure) {
    raise_as(error_class, failure);
  } catch (const std::system_error& failure) {
    raise_os_error(failure.code().value(), failure);
  } catch (const std::bad_alloc& failure) {
    raise_as(PyExc_MemoryError, failure);
  } catch (const wrong_type& failure) {
    raise_as(PyExc_TypeError, failure);
  } catch (const std::invalid_argument& failure) {
    raise_as(PyExc_ValueError, failure);
  } catch (const std::out_of_range& failure) {
    raise_as(PyExc_IndexError, failure);
  }
}

}  // namespace

void bind_errors(nb::module_& module) {
  error_class = PyErr_NewExceptionWithDoc("seam.Error", "A failure of the GPU's driver.",
                                          PyExc_RuntimeError, nullptr);
  unsupported_class = PyErr_NewExceptionWithDoc(
      "seam.Unsupported", "This machine lacks what was asked for.", error_class, nullptr);
  if (error_class == nullptr || unsupported_class == nullptr) throw nb::python_error{};
  module.attr("Error") = nb::handle{error_class};
  module.attr("Unsupported") = nb::handle{unsupported_class};
  nb::register_exception_translator(translate);
}

}  // namespace seam::python
