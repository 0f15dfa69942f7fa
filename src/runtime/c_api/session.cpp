#include <cstring>

#include "runtime/c_api/handles.hpp"

using namespace recurra;
using namespace recurra::c_api;

struct recurra_bound {
  Bound bound;
};

namespace {

using Shapes = std::vector<std::vector<std::int64_t>>;

Shapes declared_shapes(const std::vector<TensorInfo>& tensors) {
  Shapes shapes;
  for (const TensorInfo& tensor : tensors) {
    shapes.emplace_back();
    if (!tensor.shape) continue;
    for (const Dimension& axis : *tensor.shape) shapes.back().push_back(axis.size.value_or(-1));
  }
  return shapes;
}

recurra_session open_session(const LoadedModel& model, const recurra_options* options) {
  const InferenceSession session(model, options != nullptr ? options->options : SessionOptions{});
  return {session, declared_shapes(session.get_inputs()), declared_shapes(session.get_outputs())};
}

recurra_tensor_info describe(const std::vector<TensorInfo>& tensors, const Shapes& shapes, std::size_t index) {
  const TensorInfo& tensor = item_at(tensors, index);
  return {tensor.name.c_str(), static_cast<recurra_type>(tensor.type), shapes[index].data(),
          tensor.shape ? static_cast<std::int32_t>(shapes[index].size()) : -1};
}

const InferenceSession& unwrap(const recurra_session* session) { return required(session, "session")->session; }
Bound& unwrap(recurra_bound* bound) { return required(bound, "bound")->bound; }

}  // namespace

recurra_status recurra_session_create(const char* path, const recurra_options* options, recurra_session** session) {
  return create(session, [&] { return open_session(LoadedModel(required(path, "path")), options); });
}

recurra_status recurra_session_create_from_bytes(const void* bytes, size_t size, const recurra_options* options,
                                                 recurra_session** session) {
  return create(session, [&] {
    return open_session(LoadedModel(std::span(static_cast<const std::byte*>(required(bytes, "bytes")), size)), options);
  });
}

void recurra_session_free(recurra_session* session) { delete session; }

size_t recurra_session_input_count(const recurra_session* session) {
  return session != nullptr ? session->input_shapes.size() : 0;
}

size_t recurra_session_output_count(const recurra_session* session) {
  return session != nullptr ? session->output_shapes.size() : 0;
}

recurra_status recurra_session_get_input(const recurra_session* session, size_t index, recurra_tensor_info* info) {
  return guarded([&] {
    const std::vector<TensorInfo>& inputs = unwrap(session).get_inputs();
    *required(info, "info") = describe(inputs, session->input_shapes, index);
  });
}

recurra_status recurra_session_get_output(const recurra_session* session, size_t index, recurra_tensor_info* info) {
  return guarded([&] {
    const std::vector<TensorInfo>& outputs = unwrap(session).get_outputs();
    *required(info, "info") = describe(outputs, session->output_shapes, index);
  });
}

recurra_status recurra_session_run(const recurra_session* session, const recurra_feed* feeds, size_t feed_count,
                                   recurra_outputs** outputs) {
  return create(outputs, [&] { return unwrap(session).run(Converted<Feed>(feeds, feed_count).list()); });
}

recurra_status recurra_session_run_into(const recurra_session* session, const recurra_feed* feeds, size_t feed_count,
                                        const recurra_buffer* buffers, size_t buffer_count) {
  return guarded([&] {
    unwrap(session).run(Converted<Feed>(feeds, feed_count).list(),
                        Converted<OutputBuffer>(buffers, buffer_count).list());
  });
}

recurra_status recurra_session_reset(const recurra_session* session) {
  return guarded([&] { unwrap(session).reset(); });
}

recurra_status recurra_session_explain(const recurra_session* session, const recurra_feed* feeds, size_t feed_count,
                                       char** text) {
  return guarded([&] {
    *required(text, "text") = nullptr;
    const std::string lines = unwrap(session).explain(Converted<Feed>(feeds, feed_count).list());
    *text = new char[lines.size() + 1];
    std::memcpy(*text, lines.c_str(), lines.size() + 1);
  });
}

void recurra_text_free(char* text) { delete[] text; }

size_t recurra_outputs_count(const recurra_outputs* outputs) { return outputs != nullptr ? outputs->arrays.size() : 0; }

recurra_status recurra_outputs_get(const recurra_outputs* outputs, size_t index, recurra_array* array) {
  return guarded([&] {
    const Array& found = item_at(required(outputs, "outputs")->arrays, index);
    *required(array, "array") = {static_cast<recurra_type>(found.type()), found.data(), found.count(),
                                 found.shape().data(), found.shape().size()};
  });
}

void recurra_outputs_free(recurra_outputs* outputs) { delete outputs; }

recurra_status recurra_session_bind(const recurra_session* session, const recurra_feed* feeds, size_t feed_count,
                                    recurra_bound** bound) {
  return create(bound, [&] { return unwrap(session).bind(Converted<Feed>(feeds, feed_count).list()); });
}

recurra_status recurra_bound_set(recurra_bound* bound, const recurra_feed* feed) {
  return guarded([&] { unwrap(bound).set(to_cpp(*required(feed, "feed"))); });
}

recurra_status recurra_bound_run(recurra_bound* bound) {
  return guarded([&] { unwrap(bound).run(); });
}

recurra_status recurra_bound_read(recurra_bound* bound, const recurra_buffer* buffer) {
  return guarded([&] { unwrap(bound).read(to_cpp(*required(buffer, "buffer"))); });
}

recurra_status recurra_bound_outputs(recurra_bound* bound, recurra_outputs** outputs) {
  return create(outputs, [&] { return unwrap(bound).outputs(); });
}

void recurra_bound_free(recurra_bound* bound) { delete bound; }
