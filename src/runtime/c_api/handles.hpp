#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/text.hpp"
#include "recurra/recurra.h"
#include "recurra/recurra.hpp"
#include "runtime/stack_vector.hpp"

// What the files of the C interface share.

struct recurra_options {
  recurra::SessionOptions options;
};

struct recurra_session {
  recurra::InferenceSession session;
  /// The declared shapes, as recurra_tensor_info points to them.
  std::vector<std::vector<std::int64_t>> input_shapes;
  std::vector<std::vector<std::int64_t>> output_shapes;
};

struct recurra_outputs {
  std::vector<recurra::Array> arrays;
};

namespace recurra::c_api {

/// Sets this thread's last error from the exception that is being handled.
recurra_status report_exception() noexcept;

/// Runs the body of a C function.
template <class Body>
recurra_status guarded(Body&& body) noexcept {
  try {
    body();
    return RECURRA_OK;
  } catch (...) {
    return report_exception();
  }
}

[[noreturn]] void fail_on_null(const char* parameter);

template <class T>
T* required(T* pointer, const char* parameter) {
  if (pointer == nullptr) fail_on_null(parameter);
  return pointer;
}

/// Runs a C function that makes a handle, which is null after a failure.
template <class Handle, class Make>
recurra_status create(Handle** handle, Make&& make) noexcept {
  return guarded([&] {
    *required(handle, "the result") = nullptr;
    *handle = new Handle{make()};
  });
}

template <class T>
const T& item_at(const std::vector<T>& items, std::size_t index) {
  if (index >= items.size()) fail("expected an index below {}, got {}", items.size(), index);
  return items[index];
}

Feed to_cpp(const recurra_feed& feed);
OutputBuffer to_cpp(const recurra_buffer& buffer);

/// A C array of feeds or buffers, in C++'s form.
template <class T>
class Converted : public StackVector<T> {
 public:
  template <class Item>
  Converted(const Item* items, std::size_t count) : StackVector<T>(count) {
    for (std::size_t index = 0; index < count; ++index) this->push_back(to_cpp(required(items, "a list")[index]));
  }
  List<T> list() const { return {this->data(), this->size()}; }
};

}  // namespace recurra::c_api
