#include <mutex>
#include <string>

#include "runtime/c_api/handles.hpp"

using namespace recurra;
using namespace recurra::c_api;

struct recurra_streams {
  Streams streams;
  std::once_flag device_read = {};
  std::string device = {};
};

struct recurra_saved_state {
  NamedArrays arrays;
  std::vector<recurra_feed> feeds = describe(arrays);

  static std::vector<recurra_feed> describe(const NamedArrays& arrays) {
    std::vector<recurra_feed> feeds;
    for (const auto& [name, array] : arrays) {
      feeds.push_back({name.c_str(), static_cast<recurra_type>(array.type()), array.data(), array.count(),
                       array.shape().data(), array.shape().size()});
    }
    return feeds;
  }
};

namespace {

Streams& unwrap(recurra_streams* streams) { return required(streams, "streams")->streams; }

OptionalIntegers integers(const int64_t* values, size_t count) {
  return values == nullptr ? OptionalIntegers() : OptionalIntegers(std::span(values, count));
}

}  // namespace

recurra_status recurra_session_streams(const recurra_session* session, int64_t count, const recurra_state_pair* pairs,
                                       size_t pair_count, recurra_streams** streams) {
  return create(streams, [&] {
    const InferenceSession& unwrapped = required(session, "session")->session;
    if (pairs == nullptr) return unwrapped.streams(count);
    StatePairs state;
    for (const recurra_state_pair& pair : std::span(pairs, pair_count)) {
      if (!state.emplace(required(pair.output, "a pair's output"), required(pair.input, "a pair's input")).second) {
        fail("output {:?} is in two pairs", std::string_view(pair.output));
      }
    }
    return unwrapped.streams(count, state);
  });
}

recurra_status recurra_streams_device(recurra_streams* streams, const char** id) {
  return guarded([&] {
    std::call_once(required(streams, "streams")->device_read, [&] { streams->device = streams->streams.device(); });
    *required(id, "id") = streams->device.c_str();
  });
}

recurra_status recurra_streams_warm(recurra_streams* streams, const recurra_feed* feeds, size_t feed_count) {
  return guarded([&] { unwrap(streams).warm(Converted<Feed>(feeds, feed_count).list()); });
}

recurra_status recurra_streams_step(recurra_streams* streams, const recurra_feed* feeds, size_t feed_count,
                                    const recurra_buffer* buffers, size_t buffer_count, const int64_t* ids,
                                    size_t id_count) {
  return guarded([&] {
    unwrap(streams).step(Converted<Feed>(feeds, feed_count).list(),
                         Converted<OutputBuffer>(buffers, buffer_count).list(), integers(ids, id_count));
  });
}

recurra_status recurra_streams_scan(recurra_streams* streams, const recurra_feed* feeds, size_t feed_count,
                                    const recurra_buffer* buffers, size_t buffer_count, const int64_t* ids,
                                    size_t id_count, const int64_t* lengths) {
  return guarded([&] {
    const size_t rows = ids == nullptr ? unwrap(streams).count() : id_count;
    unwrap(streams).scan(Converted<StridedFeed>(feeds, feed_count).list(),
                         Converted<OutputBuffer>(buffers, buffer_count).list(), integers(ids, id_count),
                         integers(lengths, rows));
  });
}

recurra_status recurra_streams_reset(recurra_streams* streams, const int64_t* ids, size_t id_count) {
  return guarded([&] { unwrap(streams).reset(integers(ids, id_count)); });
}

recurra_status recurra_streams_get_state(recurra_streams* streams, const int64_t* ids, size_t id_count,
                                         recurra_saved_state** saved) {
  return create(saved, [&] { return unwrap(streams).get_state(integers(ids, id_count)); });
}

recurra_status recurra_streams_set_state(recurra_streams* streams, const recurra_feed* state, size_t state_count,
                                         const int64_t* ids, size_t id_count) {
  return guarded(
      [&] { unwrap(streams).set_state(Converted<Feed>(state, state_count).list(), integers(ids, id_count)); });
}

void recurra_streams_free(recurra_streams* streams) { delete streams; }

size_t recurra_saved_state_count(const recurra_saved_state* saved) {
  return saved == nullptr ? 0 : saved->feeds.size();
}

const recurra_feed* recurra_saved_state_feeds(const recurra_saved_state* saved) {
  return saved == nullptr ? nullptr : saved->feeds.data();
}

void recurra_saved_state_free(recurra_saved_state* saved) { delete saved; }
