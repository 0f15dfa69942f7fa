#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <thread>

#include "counter_model.hpp"
#include "recurra/recurra.hpp"

namespace recurra::testing {
namespace {

using Floats = std::vector<float>;

Floats floats(const Array& array) { return {array.values<float>().begin(), array.values<float>().end()}; }

class CppInterface : public ::testing::Test {
 protected:
  InferenceSession session{counter_model(), {.device = "cpu", .threads = 1}};
  Floats x = {1, 2, 3, 4};
  Floats total = {10, 0, 30, 0};
  std::array<std::int64_t, 1> shape = {-1};
  std::vector<Feed> feeds = {{"x", std::span(x)}, {"total", std::span(total), {2, 2}}, {"shape", std::span(shape)}};
};

TEST_F(CppInterface, RunGivesEveryOutput) {
  const std::vector<Array> outputs = session.run(feeds);
  EXPECT_EQ(outputs[0].shape(), Shape({2, 2}));
  EXPECT_EQ(floats(outputs[0]), Floats({11, 2, 33, 4}));
  EXPECT_EQ(outputs[1].shape(), Shape({4}));
  EXPECT_TRUE(outputs[2].values<bool>()[1]);
  EXPECT_THROW(outputs[2].values<float>(), Error);
}

TEST_F(CppInterface, AnOutputMayOverwriteAnInput) {
  Floats flat(4);
  session.run(feeds, {{"next", std::span(total)}, {"flat", std::span(flat)}});
  EXPECT_EQ(total, Floats({11, 2, 33, 4}));
  EXPECT_EQ(flat, Floats({-10, 0, -30, 0}));
}

TEST_F(CppInterface, BuffersNeedNoAlignment) {
  std::array<std::byte, 17> bytes{};
  session.run(feeds, {{"next", DataType::Float32, bytes.data() + 1, 4}});
  std::memcpy(x.data(), bytes.data() + 1, 16);
  EXPECT_EQ(x, Floats({11, 2, 33, 4}));
}

TEST_F(CppInterface, WrongSizesAreRefusedBeforeAnythingIsWritten) {
  Floats next(4, 7);
  Floats three(3);
  EXPECT_THROW(session.run(feeds, {{"next", std::span(next)}, {"flat", std::span(three)}}), Error);
  EXPECT_THROW(session.run(feeds, {{"next", std::span(next)}, {"next", std::span(x)}}), Error);
  EXPECT_THROW(session.run(feeds, {{"is_more", std::span(next)}}), Error);
  EXPECT_EQ(next, Floats(4, 7));
  EXPECT_THROW(session.run({{"x", std::span(three)}, feeds[1], feeds[2]}), Error);
  EXPECT_THROW(session.run({{"x", std::span(three), {2, 2}}, feeds[1], feeds[2]}), Error);
  EXPECT_THROW(session.run({feeds[0], feeds[0], feeds[1], feeds[2]}), Error);
}

Shape inferred_shape(const std::vector<std::int64_t>& declared, std::size_t count) {
  const std::string file =
      model_file(field(1, node("Neg", {"x"}, "y")) + field(11, declare("x", DataType::Float32, declared)) +
                 field(12, declare("y", DataType::Float32, declared)));
  const Floats x(count);
  return InferenceSession(std::as_bytes(std::span(file))).run({{"x", std::span(x)}})[0].shape();
}

TEST(FeedsWithoutAShape, FillTheDeclaredOneOnlyWhereThatIsClear) {
  EXPECT_EQ(inferred_shape({2, -1, 3}, 12), Shape({2, 2, 3}));
  EXPECT_EQ(inferred_shape({-1, -1}, 12), Shape({1, 12}));
  EXPECT_EQ(inferred_shape({-1, -1, 3}, 3), Shape({1, 1, 3}));
  EXPECT_THROW(inferred_shape({-1, -1, 3}, 12), Error);
}

TEST_F(CppInterface, ConstantsNeedNoFeed) {
  const InferenceSession fixed(session.model(), {.constants = {{"shape", Array(DataType::Int64, {1}, shape.data())}}});
  EXPECT_EQ(fixed.get_inputs().size(), 2);
  EXPECT_EQ(floats(fixed.run({feeds[0], feeds[1]})[0]), Floats({11, 2, 33, 4}));
}

TEST_F(CppInterface, BoundCallsCarryStateThroughTheCallersMemory) {
  Bound bound = session.bind(feeds);
  for (int step = 0; step < 3; ++step) {
    bound.run();
    bound.read("next", std::span(total));
    bound.set("total", std::span(total));
  }
  EXPECT_EQ(total, Floats({13, 6, 39, 12}));
}

TEST_F(CppInterface, ThreadsShareASessionWhilePlansComeAndGo) {
  const auto work = [this](int seed) {
    for (int call = 0; call < 150; ++call) {
      const std::int64_t count = std::int64_t{2} * (1 + (call * 3 + seed) % 140);
      const Floats ones(count, 1);
      const std::array<std::int64_t, 1> size = {call % 2 == 0 ? count : -1};
      const std::vector<Feed> own = {{"x", std::span(ones)}, {"total", std::span(ones)}, {"shape", std::span(size)}};
      EXPECT_EQ(floats(session.run(own)[0]), Floats(count, 2));
      EXPECT_EQ(floats(session.run(feeds)[0]), Floats({11, 2, 33, 4}));
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) threads.emplace_back(work, seed);
  for (std::thread& thread : threads) thread.join();
  EXPECT_GT(session.cache_report().plans_made, session.cache_report().plans);
}

}  // namespace
}  // namespace recurra::testing
