#include "runtime/c_api/handles.hpp"

#include <new>
#include <string>

namespace recurra::c_api {
namespace {

class NullArgument : public Error {
 public:
  using Error::Error;
};

thread_local std::string last_error;

recurra_status remember(recurra_status status, const char* message) noexcept {
  try {
    last_error = message;
  } catch (const std::bad_alloc&) {
    last_error.clear();
  }
  return status;
}

DataType to_type(recurra_type type) {
  constexpr recurra_type kOnnxString = 8;
  if (type < RECURRA_FLOAT32 || type > RECURRA_UINT64 || type == kOnnxString) {
    fail("expected a type such as RECURRA_FLOAT32, got {}", type);
  }
  return static_cast<DataType>(type);
}

}  // namespace

recurra_status report_exception() noexcept {
  try {
    throw;
  } catch (const NullArgument& error) {
    return remember(RECURRA_NULL_ARGUMENT, error.what());
  } catch (const Error& error) {
    return remember(RECURRA_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return remember(RECURRA_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return remember(RECURRA_INTERNAL_ERROR, error.what());
  } catch (...) {
    return remember(RECURRA_INTERNAL_ERROR, "an unknown exception");
  }
}

void fail_on_null(const char* parameter) { throw NullArgument(text("expected a pointer for {}, got null", parameter)); }

Feed to_cpp(const recurra_feed& feed) {
  Feed converted(required(feed.name, "a feed's name"), to_type(feed.type), feed.data, feed.count, std::nullopt);
  if (feed.shape != nullptr) converted.shape.emplace(std::span(feed.shape, feed.rank));
  return converted;
}

OutputBuffer to_cpp(const recurra_buffer& buffer) {
  return {required(buffer.name, "a buffer's name"), to_type(buffer.type), buffer.data, buffer.count};
}

}  // namespace recurra::c_api

const char* recurra_last_error() { return recurra::c_api::last_error.c_str(); }
