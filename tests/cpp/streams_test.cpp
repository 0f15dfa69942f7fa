#include <gtest/gtest.h>

#include <array>
#include <vector>

#include "counter_model.hpp"
#include "recurra/recurra.h"

// The counter adds each x to its total, and gives minus the total before that as "flat".

namespace recurra::testing {
namespace {

using Floats = std::vector<float>;
constexpr std::int64_t kFlat = -1;

Streams counters(std::int64_t count) {
  const SessionOptions options{.device = "cpu", .constants = {{"shape", Array(DataType::Int64, {1}, &kFlat)}}};
  return InferenceSession(counter_model(), options).streams(count, {{"next", "total"}});
}

Floats floats(const Array& array) { return {array.values<float>().begin(), array.values<float>().end()}; }

TEST(Streams, StepSaveAndRestore) {
  Streams streams = counters(2);
  const Floats x = {1, 2, 3, 4};
  streams.step({{"x", std::span(x)}});
  const NamedArrays outputs = streams.step({{"x", std::span(x).first(2)}}, {1});
  EXPECT_FALSE(outputs.contains("next"));
  EXPECT_EQ(floats(outputs.at("flat")), (Floats{-3, -4}));
  streams.set_state(streams.get_state({1}), {0});
  streams.reset({1});
  streams.reset(std::vector<std::int64_t>{});
  EXPECT_EQ(floats(streams.get_state().at("total")), (Floats{4, 6, 0, 0}));
}

TEST(Streams, ScansOverlappingFrames) {
  Streams streams = counters(1);
  const Floats samples = {1, 2, 3, 4, 5, 6};
  const std::array<std::int64_t, 4> strides = {4, 0, 0, 4};
  const StridedFeed frames({"x", DataType::Float32, samples.data(), 10, Shape{5, 1, 1, 2}}, strides);
  Floats flat(10, 7);
  streams.scan({frames}, {{"flat", std::span(flat)}}, {}, {4});
  EXPECT_EQ(flat, (Floats{0, 0, -1, -2, -3, -5, -6, -9, 0, 0}));
}

TEST(Streams, WrongBuffersChangeNothing) {
  Streams streams = counters(2);
  Floats x = {1, 2, 3, 4};
  Floats buffer(4);
  EXPECT_THROW(streams.step({{"x", std::span(x)}}, {{"flat", std::span(buffer).first(2)}}), Error);
  EXPECT_THROW(streams.step({{"x", std::span(x)}}, {{"next", std::span(buffer)}}), Error);
  EXPECT_THROW(streams.step({{"x", std::span(x).first(3)}}), Error);
  EXPECT_THROW(streams.scan({{"x", std::span(x)}}), Error);
  EXPECT_EQ(floats(streams.get_state().at("total")), Floats(4));
}

TEST(Streams, FromC) {
  const std::int64_t one = 1;
  const recurra_feed constant = {"shape", RECURRA_INT64, &kFlat, 1, &one, 1};
  recurra_options* options = nullptr;
  recurra_session* session = nullptr;
  recurra_streams* streams = nullptr;
  const recurra_state_pair pair = {"next", "total"};
  ASSERT_EQ(recurra_options_create(&options), RECURRA_OK);
  ASSERT_EQ(recurra_options_set_constant(options, &constant), RECURRA_OK);
  ASSERT_EQ(recurra_session_create_from_bytes(counter_model().data(), counter_model().size(), options, &session), 0);
  ASSERT_EQ(recurra_session_streams(session, 2, &pair, 1, &streams), RECURRA_OK);
  recurra_options_free(options);
  recurra_session_free(session);

  const Floats x = {1, 2, 3, 4};
  Floats flat(4);
  const std::array<std::int64_t, 4> shape = {2, 1, 1, 2};
  const std::array<std::int64_t, 3> ids = {0, 1, 2};
  const recurra_feed frame = {"x", RECURRA_FLOAT32, x.data(), 4, nullptr, 0};
  const recurra_feed frames = {"x", RECURRA_FLOAT32, x.data(), 4, shape.data(), 4};
  const recurra_buffer buffer = {"flat", RECURRA_FLOAT32, flat.data(), 4};
  EXPECT_EQ(recurra_streams_warm(streams, &frame, 1), RECURRA_OK);
  EXPECT_EQ(recurra_streams_step(streams, &frame, 1, &buffer, 1, nullptr, 0), RECURRA_OK);
  EXPECT_EQ(recurra_streams_scan(streams, &frames, 1, &buffer, 1, &ids[1], 1, nullptr), RECURRA_OK);
  EXPECT_EQ(flat, (Floats{-3, -4, -4, -6}));

  recurra_saved_state* saved = nullptr;
  ASSERT_EQ(recurra_streams_get_state(streams, &ids[1], 1, &saved), RECURRA_OK);
  EXPECT_EQ(recurra_streams_reset(streams, nullptr, 0), RECURRA_OK);
  EXPECT_EQ(recurra_streams_set_state(streams, recurra_saved_state_feeds(saved), recurra_saved_state_count(saved),
                                      ids.data(), 1),
            RECURRA_OK);
  recurra_saved_state_free(saved);
  EXPECT_EQ(recurra_streams_step(streams, &frame, 1, &buffer, 1, &ids[1], 2), RECURRA_ERROR);
  EXPECT_EQ(recurra_streams_step(streams, &frame, 1, &buffer, 1, nullptr, 0), RECURRA_OK);
  EXPECT_EQ(flat, (Floats{-7, -10, 0, 0}));
  const char* device = nullptr;
  ASSERT_EQ(recurra_streams_device(streams, &device), RECURRA_OK);
  EXPECT_STREQ(device, "cpu");
  EXPECT_EQ(recurra_streams_reset(nullptr, nullptr, 0), RECURRA_NULL_ARGUMENT);
  recurra_streams_free(streams);
}

}  // namespace
}  // namespace recurra::testing
