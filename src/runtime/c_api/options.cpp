#include <string_view>

#include "runtime/c_api/handles.hpp"

using namespace recurra;
using namespace recurra::c_api;

namespace {

SessionOptions& settings(recurra_options* options) { return required(options, "options")->options; }

}  // namespace

recurra_status recurra_options_create(recurra_options** options) {
  return create(options, [] { return SessionOptions{}; });
}

recurra_status recurra_options_set_device(recurra_options* options, const char* device) {
  return guarded([&] { settings(options).device = required(device, "device"); });
}

recurra_status recurra_options_set_precision(recurra_options* options, const char* precision) {
  return guarded([&] {
    const std::string_view name = required(precision, "precision");
    if (name != "fp32" && name != "fp16") fail(R"(expected the precision "fp32" or "fp16", got {:?})", name);
    settings(options).precision = name == "fp16" ? Precision::Fp16 : Precision::Fp32;
  });
}

recurra_status recurra_options_set_storage(recurra_options* options, const char* storage) {
  return guarded([&] {
    const std::string_view name = required(storage, "storage");
    if (name != "auto" && name != "buffer" && name != "image") {
      fail(R"(expected the storage "auto", "buffer" or "image", got {:?})", name);
    }
    settings(options).storage = name == "auto" ? Storage::Auto : name == "image" ? Storage::Image : Storage::Buffer;
  });
}

recurra_status recurra_options_set_threads(recurra_options* options, int32_t threads) {
  return guarded([&] { settings(options).threads = threads; });
}

recurra_status recurra_options_set_tune(recurra_options* options, int32_t tune) {
  return guarded([&] { settings(options).tune = tune != 0; });
}

recurra_status recurra_options_set_constant(recurra_options* options, const recurra_feed* value) {
  return guarded([&] {
    const Feed feed = to_cpp(*required(value, "value"));
    const Shape shape = feed.shape.value_or(feed.count == 1 ? Shape{} : Shape{static_cast<std::int64_t>(feed.count)});
    if (shape.count() != feed.count) {
      fail("constant {:?}: expected {} elements for its shape, got {}", feed.name, shape.count(), feed.count);
    }
    if (feed.count > 0) required(feed.data, "a constant's data");
    settings(options).constants.insert_or_assign(std::string(feed.name), Array(feed.type, shape, feed.data));
  });
}

void recurra_options_free(recurra_options* options) { delete options; }
