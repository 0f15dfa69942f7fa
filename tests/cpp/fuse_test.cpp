#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "cpu/cpu_backend.hpp"
#include "graph/layout.hpp"
#include "graph/views.hpp"
#include "passes/passes.hpp"
#include "plan/arena.hpp"
#include "recurra/error.hpp"

namespace recurra {
namespace {

class Host final : public TraceHost {
 public:
  std::vector<ConstantPtr> fold(const Graph& graph) override { return cpu::evaluate(graph); }
  ConstantPtr read(Graph /*probe*/, bool /*speculative*/) override { throw Error("these graphs read no values"); }
};

/// Applies random operations and changes of view to the values that it has so far.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : random_(seed) {
    for (int input = 0; input < 2; ++input) values_.push_back(builder_.input(DataType::Float32, {4, 6, 2}));
    for (int step = pick(40) + 5; step > 0; --step) {
      const Value made = apply(view(recent()));
      if (made.count() <= 2000 && made.rank() >= 1 && made.rank() <= 5) values_.push_back(made);
    }
  }

  Graph finish() { return builder_.finish(std::vector{values_.back(), view(recent()), values_[pick(values_.size())]}); }

 private:
  std::int64_t pick(std::size_t choices) { return static_cast<std::int64_t>(random_() % choices); }
  Value recent() { return values_[values_.size() - 1 - pick(std::min<std::size_t>(values_.size(), 4))]; }

  Value weights(const Dims& shape) {
    std::vector<float> values(element_count(shape));
    for (float& value : values) value = static_cast<float>(pick(200) - 100) / 200;
    return builder_.floats(values, shape);
  }

  Value view(const Value& value) {
    const std::int64_t axis = pick(value.rank());
    const std::int64_t size = value.shape()[axis];
    switch (pick(9)) {
      case 0:
        return move_axis(value, axis, pick(value.rank()));
      case 1:
        return reverse(value, axis);
      case 2:
        return slice(value, axis, pick(size - size / 2), std::max<std::int64_t>(size / 2, 1));
      case 3:
        return slice(value, axis, 0, (size + 1) / 2, 2);
      case 4:
        return builder_.reshape(value, {size, value.count() / size});
      case 5:
        return size > 1 ? windows(value, axis, 2, 1) : value;
      default:
        return value;
    }
  }

  /// Another value that broadcasts to the shape of `value`.
  Value partner(const Value& value) {
    std::vector<Value> fitting = {weights({value.shape().back()})};
    for (const Value& other : values_) {
      if (other.count() == value.count()) fitting.push_back(builder_.reshape(other, value.shape()));
    }
    return fitting[pick(fitting.size())];
  }

  Value recur(const Value& value) {
    Cell cell{.kind = CellKind::Rnn, .input_size = value.shape().back(), .hidden_size = 3};
    cell.gates = {{builder_.weights(weights({3, cell.input_size})), builder_.weights(weights({3, 3}))}};
    const Value x = builder_.reshape(value, {value.count() / cell.input_size, 1, cell.input_size});
    const RecurrenceResult result = builder_.recurrence({{{cell}}}, x, {}, {});
    values_.push_back(result.states[0].h);
    return result.y;
  }

  Value scatter(const Value& value) {
    const Value data = builder_.dense(value);
    const Value last = builder_.reduce(Reduction::ArgMax, builder_.apply(ScalarOp::Floor, values_[0]), {0, 1, 2});
    const Value index = builder_.apply(ScalarOp::Remainder, last,
                                       builder_.scalar(DataType::Int64, static_cast<double>(value.shape().back())));
    return builder_.scatter(data, data, std::vector{index}, builder_.apply(ScalarOp::Neg, select(value, -1, 0)));
  }

  Value apply(const Value& value) {
    const std::int64_t axis = pick(value.rank());
    Dims margin(value.rank());
    margin[axis] = 1;
    switch (pick(13)) {
      case 0:
        return builder_.apply(ScalarOp::Tanh, value);
      case 1:
        return builder_.apply(ScalarOp::Neg, value);
      case 2:
        return builder_.apply(ScalarOp::Max, value, partner(value));
      case 3:
        return builder_.apply(ScalarOp::Mul, builder_.apply(ScalarOp::Sigmoid, value), partner(value));
      case 4:
        return builder_.reduce(pick(2) == 0 ? Reduction::Sum : Reduction::Max, value, {axis});
      case 5:
        return builder_.apply(ScalarOp::Sub, value, unsqueeze(builder_.reduce(Reduction::Max, value, {axis}), axis));
      case 6:
        return builder_.contract(value, weights({value.shape().back(), 4}), 0, 1);
      case 7:
        return builder_.concat(std::vector{value, broadcast_to(partner(value), value.shape()), value}, axis);
      case 8:
        return builder_.pad(value, margin, margin, builder_.scalar(DataType::Float32, 0.5));
      case 9:
        return value.rank() > 1 ? scatter(value) : builder_.dense(value);
      case 10:
        return pick(2) == 0 ? recur(value) : builder_.accumulate(Reduction::Sum, value);
      default:
        return builder_.apply(ScalarOp::Add, value, partner(value));
    }
  }

  std::mt19937 random_;
  Host host_;
  Builder builder_{host_};
  std::vector<Value> values_;
};

Graph with_constant_inputs(Graph graph) {
  std::mt19937 random(1);
  for (const Value& input : std::exchange(graph.inputs, {})) {
    std::vector<float> values(input.count());
    for (float& value : values) value = std::uniform_real_distribution<float>(-2, 2)(random);
    graph.tensors[input.tensor].role = Role::Constant;
    graph.tensors[input.tensor].constant = Constant::from(DataType::Float32, values.data(), input.count());
  }
  return graph;
}

/// No element is written twice or read before it is written, and every output is wholly written.
void expect_well_ordered(const Graph& graph) {
  std::vector<std::vector<int>> writes;
  for (const Tensor& tensor : graph.tensors) {
    writes.emplace_back(tensor.count, tensor.role == Role::Constant || tensor.role == Role::Input ? 1 : 0);
  }
  int faults = 0;
  const auto read = [&](const Value& value) {
    if (value) for_each_element(value.view, [&](std::int64_t at) { faults += writes[value.tensor].at(at) != 1; });
  };
  for (const Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, read);
    for (const Value& value : node.outputs) {
      if (value) for_each_element(value.view, [&](std::int64_t at) { faults += writes[value.tensor].at(at)++; });
    }
  }
  std::ranges::for_each(graph.outputs, read);
  EXPECT_EQ(faults, 0) << to_string(graph);
}

void expect_within(const Graph& graph, const FusionLimits& limits) {
  for (const Node& node : graph.nodes) {
    EXPECT_LE(std::ssize(node.inputs) + std::ssize(node.outputs), limits.tensors_per_node);
    if (const auto* map = std::get_if<Map>(&node.primitive)) {
      EXPECT_LE(std::ssize(map->expression.terms), limits.terms_per_expression);
    }
  }
}

TEST(Fuse, KeepsTheResultsOfRandomGraphs) {
  const std::vector<FusionLimits> all_limits = {{}, {7, 8, true}, {12, 64, false}};
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    const FusionLimits& limits = all_limits[seed % all_limits.size()];
    const Graph graph = RandomGraph(seed).finish();
    const Graph fused = fuse(graph, limits);
    expect_well_ordered(fused);
    expect_within(fused, limits);
    const std::vector<ConstantPtr> expected = cpu::evaluate(with_constant_inputs(graph));
    const std::vector<ConstantPtr> actual = cpu::evaluate(with_constant_inputs(fused));
    for (std::size_t output = 0; output < expected.size(); ++output) {
      for (std::int64_t at = 0; at < expected[output]->count(); ++at) {
        const float wanted = expected[output]->as<float>()[at];
        ASSERT_NEAR(actual[output]->as<float>()[at], wanted, 1e-4 * (1 + std::abs(wanted))) << to_string(graph) << "\n"
                                                                                            << to_string(fused);
      }
    }
  }
}

class FuseKinds : public testing::Test {
 protected:
  Value input(const Dims& shape) { return builder.input(DataType::Float32, shape); }
  Value relu(const Value& value) { return builder.apply(ScalarOp::Max, value, builder.scalar(DataType::Float32, 0)); }
  std::string primitives(const std::vector<Value>& outputs) {
    std::string names;
    for (const Node& node : fuse(builder.finish(outputs), {}).nodes)
      names += std::string(primitive_name(node.primitive)) + " ";
    return names;
  }

  Host host;
  Builder builder{host};
};

TEST_F(FuseKinds, ActivationsAndConcatenationGoIntoProducts) {
  const Value x = input({5, 8});
  const auto layer = [&](std::int64_t width) {
    return relu(builder.apply(ScalarOp::Add, builder.contract(x, input({8, width}), 0, 1), input({width})));
  };
  EXPECT_EQ(primitives({builder.concat(std::vector{layer(3), layer(5)}, 1)}), "matmul matmul ");
}

TEST_F(FuseKinds, MapsGoIntoBothEndsOfAReduction) {
  const Value x = input({5, 8});
  const Value squares = builder.reduce(Reduction::Sum, builder.apply(ScalarOp::Mul, x, x), {1});
  EXPECT_EQ(primitives({builder.apply(ScalarOp::Sqrt, squares)}), "reduce ");
}

TEST_F(FuseKinds, ACostlyValueWithTwoReadersIsComputedOnceInOneMap) {
  const Value shared = builder.apply(ScalarOp::Exp, input({5, 8}));
  EXPECT_EQ(primitives({builder.apply(ScalarOp::Neg, shared), builder.apply(ScalarOp::Tanh, shared)}), "map ");
}

TEST_F(FuseKinds, IndependentCopiesShareANode) {
  EXPECT_EQ(primitives({reverse(input({5, 8}), 0), transpose(input({2, 3}), {1, 0})}), "copy ");
}

TEST_F(FuseKinds, ALongChainFillsItsNodes) {
  Value value = input({8});
  const Value other = input({8});
  for (int step = 0; step < 25'000; ++step)
    value = builder.apply(ScalarOp::Tanh, builder.apply(ScalarOp::Add, value, other));
  EXPECT_LE(fuse(builder.finish(std::vector{value}), {}).nodes.size(), 200);
}

TEST(Arena, LiveTensorsNeverOverlapAndBlocksKeepTheirLimit) {
  std::mt19937 random(3);
  std::vector<Lifetime> lifetimes;
  for (int step = 0; step < 400; ++step) {
    const auto bytes = static_cast<std::int64_t>(step % 50 == 0 ? 5000 : random() % 1000);
    lifetimes.push_back({bytes, step, step + static_cast<int>(random() % 20)});
  }
  const ArenaLayout layout = lay_out_arena(lifetimes, 64, 4096);
  for (std::size_t a = 0; a < lifetimes.size(); ++a) {
    const Placement& first = layout.placements[a];
    if (lifetimes[a].bytes == 0) continue;
    EXPECT_EQ(first.offset % 64, 0);
    EXPECT_LE(first.offset + lifetimes[a].bytes, layout.block_bytes[first.block]);
    EXPECT_TRUE(layout.block_bytes[first.block] <= 4096 || lifetimes[a].bytes > 4096);
    for (std::size_t b = a + 1; b < lifetimes.size() && lifetimes[b].first <= lifetimes[a].last; ++b) {
      const Placement& second = layout.placements[b];
      EXPECT_TRUE(lifetimes[b].bytes == 0 || first.block != second.block ||
                  first.offset + lifetimes[a].bytes <= second.offset ||
                  second.offset + lifetimes[b].bytes <= first.offset);
    }
  }
}

TEST(Arena, AChainNeedsTwoOfItsTensors) {
  for (const std::int64_t limit : {4096, 100}) {
    std::vector<Lifetime> lifetimes;
    for (int step = 0; step < 100; ++step) lifetimes.push_back({256, step, step + 1});
    const std::vector<std::int64_t> blocks = lay_out_arena(lifetimes, 64, limit).block_bytes;
    EXPECT_EQ(Dims(blocks.begin(), blocks.end()), limit > 256 ? Dims{512} : (Dims{256, 256}));
  }
}

}  // namespace
}  // namespace recurra
