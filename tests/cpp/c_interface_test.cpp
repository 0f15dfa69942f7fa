#include <gtest/gtest.h>

#include <array>
#include <thread>
#include <utility>

#include "counter_model.hpp"
#include "recurra/recurra.h"

namespace recurra::testing {
namespace {

bool last_error_has(std::string_view part) {
  return std::string_view(recurra_last_error()).find(part) != std::string::npos;
}

class CInterface : public ::testing::Test {
 protected:
  void SetUp() override {
    recurra_options* options = nullptr;
    const std::int64_t rank_one = 1;
    const std::int64_t all = -1;
    const recurra_feed shape = {"shape", RECURRA_INT64, &all, 1, &rank_one, 1};
    ASSERT_EQ(recurra_options_create(&options), RECURRA_OK);
    ASSERT_EQ(recurra_options_set_device(options, "cpu"), RECURRA_OK);
    ASSERT_EQ(recurra_options_set_constant(options, &shape), RECURRA_OK);
    EXPECT_EQ(recurra_options_set_precision(options, "fp8"), RECURRA_ERROR);
    const std::span<const std::byte> model = counter_model();
    ASSERT_EQ(recurra_session_create_from_bytes(model.data(), model.size(), options, &session), RECURRA_OK)
        << recurra_last_error();
    recurra_options_free(options);
  }
  void TearDown() override { recurra_session_free(session); }

  recurra_session* session = nullptr;
  std::array<float, 2> x = {1, 2};
  std::array<float, 2> total = {10, 20};
  std::array<recurra_feed, 2> feeds = {
      {{"x", RECURRA_FLOAT32, x.data(), 2, nullptr, 0}, {"total", RECURRA_FLOAT32, total.data(), 2, nullptr, 0}}};
  recurra_buffer next = {"next", RECURRA_FLOAT32, total.data(), 2};
};

TEST_F(CInterface, DescribesTheModelAndTheDevices) {
  EXPECT_EQ(recurra_session_input_count(session), 2);
  EXPECT_EQ(recurra_session_output_count(session), 3);
  recurra_tensor_info info{};
  ASSERT_EQ(recurra_session_get_output(session, 2, &info), RECURRA_OK);
  EXPECT_STREQ(info.name, "is_more");
  EXPECT_EQ(info.type, RECURRA_BOOL);
  EXPECT_EQ(std::vector(info.shape, info.shape + info.rank), std::vector<std::int64_t>({-1, 2}));
  EXPECT_EQ(recurra_session_get_input(session, 2, &info), RECURRA_ERROR);

  char* text = nullptr;
  ASSERT_EQ(recurra_session_explain(session, feeds.data(), 2, &text), RECURRA_OK);
  EXPECT_NE(std::string_view(text).find("next_node"), std::string::npos);
  recurra_text_free(text);

  recurra_device_list* devices = nullptr;
  recurra_device_info device{};
  ASSERT_EQ(recurra_devices(&devices), RECURRA_OK);
  ASSERT_EQ(recurra_device_list_get(devices, 0, &device), RECURRA_OK);
  EXPECT_STREQ(device.id, "cpu");
  recurra_device_list_free(devices);
}

TEST_F(CInterface, RunsIntoBuffersAndIntoNewArrays) {
  ASSERT_EQ(recurra_session_run_into(session, feeds.data(), 2, &next, 1), RECURRA_OK);
  recurra_outputs* outputs = nullptr;
  recurra_array array{};
  ASSERT_EQ(recurra_session_run(session, feeds.data(), 2, &outputs), RECURRA_OK);
  ASSERT_EQ(recurra_outputs_get(outputs, 0, &array), RECURRA_OK);
  EXPECT_EQ(array.rank, 2);
  EXPECT_EQ(static_cast<const float*>(array.data)[1], 24);
  recurra_outputs_free(outputs);
}

TEST_F(CInterface, ABoundCallOutlivesItsSession) {
  recurra_bound* bound = nullptr;
  ASSERT_EQ(recurra_session_bind(session, feeds.data(), 2, &bound), RECURRA_OK);
  recurra_session_free(std::exchange(session, nullptr));
  x = {5, 6};
  EXPECT_EQ(recurra_bound_set(bound, feeds.data()), RECURRA_OK);
  EXPECT_EQ(recurra_bound_run(bound), RECURRA_OK);
  EXPECT_EQ(recurra_bound_read(bound, &next), RECURRA_OK);
  EXPECT_EQ(total[1], 26);
  recurra_bound_free(bound);
}

TEST_F(CInterface, FailuresHaveAStatusAndAMessageForEachThread) {
  recurra_session* other = session;
  EXPECT_EQ(recurra_session_create("gone.onnx", nullptr, &other), RECURRA_ERROR);
  EXPECT_EQ(other, nullptr);
  std::thread([this] {
    EXPECT_STREQ(recurra_last_error(), "");
    EXPECT_EQ(recurra_session_run_into(session, nullptr, 2, &next, 1), RECURRA_NULL_ARGUMENT);
  }).join();
  EXPECT_TRUE(last_error_has("gone.onnx"));

  EXPECT_EQ(recurra_bound_run(nullptr), RECURRA_NULL_ARGUMENT);
  feeds[0].type = 8;
  EXPECT_EQ(recurra_session_run_into(session, feeds.data(), 2, &next, 1), RECURRA_ERROR);
  EXPECT_TRUE(last_error_has("got 8"));
  feeds[0] = {"x", RECURRA_FLOAT32, nullptr, 2, nullptr, 0};
  EXPECT_EQ(recurra_session_run_into(session, feeds.data(), 2, &next, 1), RECURRA_ERROR);
  EXPECT_TRUE(last_error_has("null pointer"));
}

}  // namespace
}  // namespace recurra::testing
