// What the Builder makes of data movement, against arrays that are moved element by element.

#include "graph/builder.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "cpu/cpu_backend.hpp"
#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/indexing.hpp"
#include "graph/operations/products.hpp"
#include "graph/text.hpp"
#include "random_views.hpp"

namespace recurra {
namespace {

/// A value with what it should hold, in row-major order.
struct Tracked {
  Value value;
  Dims numbers;

  Value layout() const { return {0, DataType::Int64, View::dense(value.shape())}; }
  Dims at(const Value& view) const {
    Dims found = addresses_of(view.view);
    for (std::int64_t& address : found) address = numbers[address];
    return found;
  }
  void put(const Value& view, const Dims& updates) {
    auto update = updates.begin();
    for (const std::int64_t address : addresses_of(view.view)) numbers[address] = *update++;
  }
};

class Trace : public TraceHost {
 public:
  std::vector<ConstantPtr> fold(const Graph& graph) override { return cpu::evaluate(graph); }
  ConstantPtr read(Graph probe, bool /*speculative*/) override { return run(std::move(probe))[0]; }

  Tracked input(const Dims& numbers, const Dims& shape, DataType type = DataType::Int64) {
    feeds_.push_back(Constant::from(DataType::Int64, numbers.data(), std::ssize(numbers)));
    return {builder.input(type, shape), numbers};
  }
  /// Its numbers differ from all others.
  Tracked input(const Dims& shape) {
    Dims numbers(element_count(shape));
    std::iota(numbers.begin(), numbers.end(), std::ssize(feeds_) * 100000);
    return input(numbers, shape);
  }

  /// Checks the results, and returns the finished graph.
  Graph check(const std::vector<Tracked>& outputs) {
    std::vector<Value> values;
    values.reserve(outputs.size());
    for (const Tracked& output : outputs) values.push_back(output.value);
    Graph graph = builder.finish(values);
    const std::vector<ConstantPtr> results = run(graph);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const auto* numbers = results[index]->as<std::int64_t>();
      EXPECT_EQ(Dims(numbers, numbers + results[index]->count()), outputs[index].numbers) << to_string(graph);
    }
    return graph;
  }

  Builder builder{*this};

 private:
  std::vector<ConstantPtr> run(Graph graph) {
    for (std::size_t index = 0; index < graph.inputs.size(); ++index) {
      Tensor& tensor = graph.tensors[graph.inputs[index].tensor];
      tensor = {tensor.element, tensor.count, Role::Constant, feeds_[index]};
    }
    graph.inputs.clear();
    return cpu::evaluate(graph);
  }

  std::vector<ConstantPtr> feeds_;
};

Value box_of(Value value, const Dims& start, const Dims& sizes) {
  for (int axis = 0; axis < value.rank(); ++axis) value = slice(value, axis, start[axis], sizes[axis]);
  return value;
}

Tracked joined(Builder& builder, const std::vector<Tracked>& parts, std::int64_t axis) {
  std::vector<Value> values;
  values.reserve(parts.size());
  for (const Tracked& part : parts) values.push_back(part.value);
  Tracked result{builder.concat(values, axis)};
  result.numbers.resize(result.value.count());
  std::int64_t start = 0;
  for (const Tracked& part : parts) {
    result.put(slice(result.layout(), axis, start, part.value.shape()[axis]), part.numbers);
    start += part.value.shape()[axis];
  }
  return result;
}

Tracked sliced(const Tracked& x, std::int64_t axis, std::int64_t start, std::int64_t count) {
  return {slice(x.value, axis, start, count), x.at(slice(x.layout(), axis, start, count))};
}

Tracked random_move(Trace& trace, Random& random, const Tracked& x) {
  Builder& builder = trace.builder;
  const std::int64_t axis = random.below(x.value.rank());
  const std::int64_t size = x.value.shape()[axis];
  Dims start;
  Dims sizes;
  for (const std::int64_t whole : x.value.shape()) {
    start.push_back(random.below(2) * random.below(std::min<std::int64_t>(whole, 3)));
    sizes.push_back(whole - start.back() - random.below(2) * random.below(whole - start.back()));
  }
  switch (x.value.count() > 2000 ? 0 : random.below(8)) {
    case 0: {
      Random again = random;
      return {random.any_view(x.value), x.at(again.any_view(x.layout()))};
    }
    case 1:
      return {builder.reshape(x.value, random.factors(x.value.count())), x.numbers};
    case 2:
      return {builder.with_layout(x.value, random.order(x.value.rank())), x.numbers};
    case 3:
      return joined(builder, {x, sliced(trace.input(x.value.shape()), axis, 0, random.below(size + 1))}, axis);
    case 4:
      return joined(builder, {sliced(x, axis, start[axis], sizes[axis]), sliced(x, axis, size - 1, 1), x}, axis);
    case 5: {
      Tracked result{
          builder.pad(x.value, start, Dims(start.rbegin(), start.rend()), builder.scalar(DataType::Int64, -1))};
      result.numbers = Dims(result.value.count(), -1);
      result.put(box_of(result.layout(), start, x.value.shape()), x.numbers);
      return result;
    }
    case 6: {
      const Tracked update = trace.input(sizes);
      Tracked result{update_slice(builder, x.value, update.value, start), x.numbers};
      result.put(box_of(result.layout(), start, sizes), update.numbers);
      return result;
    }
    default: {
      Dims indices(1 + random.below(3));
      for (std::int64_t& index : indices) index = random.below(2 * size) - size;
      Tracked result{take(builder, x.value, builder.integers(indices), axis)};
      result.numbers.resize(result.value.count());
      for (std::int64_t place = 0; place < std::ssize(indices); ++place) {
        result.put(select(result.layout(), axis, place), x.at(select(x.layout(), axis, indices[place])));
      }
      return result;
    }
  }
}

TEST(Builder, RandomChainsOfMovesKeepEveryElement) {
  Random random;
  for (int trial = 0; trial < 1500 && !HasFailure(); ++trial) {
    Trace trace;
    std::vector<Tracked> outputs;
    Tracked x = trace.input(random.shape());
    for (std::int64_t move = random.below(10); move >= 0; --move) {
      x = random_move(trace, random, x);
      if (random.below(8) == 0) outputs.push_back(x);
      if (random.below(8) != 0) continue;
      x.value = add(trace.builder, x.value, 1);
      for (std::int64_t& number : x.numbers) ++number;
    }
    outputs.push_back(x);
    trace.check(outputs);
  }
}

TEST(Builder, AnArrayThatALoopFillsIsOneCopy) {
  constexpr std::int64_t kSteps = 3000;
  for (const bool by_scatter : {false, true}) {
    Trace trace;
    Builder& builder = trace.builder;
    Value array = filled(builder, DataType::Int64, {2, kSteps}, 0);
    Tracked expected{array, Dims(2 * kSteps)};
    for (std::int64_t step = 0; step < kSteps; ++step) {
      const Tracked item = trace.input({2, 1});
      const Value parts[] = {slice(array, 1, 0, step), item.value, slice(array, 1, step + 1, kSteps - step - 1)};
      array = by_scatter ? update_slice(builder, array, item.value, {0, step}) : builder.concat(parts, 1);
      expected.put(slice(expected.layout(), 1, step, 1), item.numbers);
    }
    const Graph graph = trace.check({{array, expected.numbers}});
    ASSERT_EQ(graph.nodes.size(), 1);
    EXPECT_EQ(graph.nodes[0].inputs.size(), kSteps);
  }
}

TEST(Builder, WorkThatChangesNothingOrIsDoneAlreadyAddsNoNode) {
  Trace trace;
  Builder& builder = trace.builder;
  const Value x = builder.input(DataType::Float32, {4, 1, 6});
  const Value parts[] = {slice(x, 2, 0, 2), slice(x, 2, 2, 4)};
  EXPECT_EQ(builder.concat(parts, 2).tensor, x.tensor);
  EXPECT_EQ(multiply(builder, x, 1).tensor, x.tensor);
  EXPECT_EQ(builder.cast(x, DataType::Float64).tensor, x.tensor);
  EXPECT_EQ(builder.reduce(Reduction::Sum, x, {1}).tensor, x.tensor);
  EXPECT_EQ(take(builder, x, builder.integers({5, 3, 1}), 2).tensor, x.tensor);
  EXPECT_EQ(matmul(builder, slice(x, 0, 0, 0), filled(builder, x.type, {6, 2}, 1)).shape(), (Dims{0, 1, 2}));
  EXPECT_TRUE(builder.graph().nodes.empty());
  EXPECT_EQ(power(builder, x, 2), square(builder, x));
  EXPECT_EQ(builder.graph().nodes.size(), 1);
}

TEST(Builder, ConstantsFoldWithoutTheirBroadcasts) {
  Trace trace;
  Builder& builder = trace.builder;
  const Value sum = add(builder, filled(builder, DataType::Int64, {1 << 30, 3}, 2), builder.integers({1, 2, 3}));
  EXPECT_EQ(builder.graph().tensor(sum).count, 3);
  EXPECT_EQ(builder.read_integers(select(sum, 0, 12345)), (Dims{3, 4, 5}));
}

TEST(Builder, AbsurdSizesFailAtOnce) {
  Trace trace;
  Builder& builder = trace.builder;
  const Value x = builder.input(DataType::Float32, {2, 2});
  EXPECT_THROW(tile(builder, x, {1 << 20, 1 << 20}), Error);
  EXPECT_THROW(builder.pad(x, {0, INT64_MAX}, {0, INT64_MAX}, {}), Error);
  EXPECT_THROW(builder.reduce(Reduction::Sum, broadcast_to(x, {1LL << 50, 2, 2}), {0}), Error);
  EXPECT_THROW(iota(builder, 1LL << 40), Error);
}

TEST(Builder, UnsignedArithmeticMatchesTheLanguage) {
  const Dims samples = {0, 1, 2, 7, INT64_MAX, INT64_MIN, INT64_MIN + 1, -7, -2, -1};
  Trace trace;
  const Value column = trace.input(samples, {std::ssize(samples), 1}, DataType::UInt64).value;
  const Value row = transpose(column, {1, 0});
  std::vector<Tracked> results;
  for (const ScalarOp op : {ScalarOp::Div, ScalarOp::Remainder, ScalarOp::Max}) {
    results.push_back({trace.builder.apply(op, column, row)});
  }
  results.push_back(
      {trace.builder.cast(trace.builder.cast(add(trace.builder, column, row), DataType::Int8), DataType::Int64)});
  for (const std::uint64_t a : samples) {
    for (const std::uint64_t b : samples) {
      results[0].numbers.push_back(static_cast<std::int64_t>(b == 0 ? 0 : a / b));
      results[1].numbers.push_back(static_cast<std::int64_t>(b == 0 ? 0 : a % b));
      results[2].numbers.push_back(static_cast<std::int64_t>(std::max(a, b)));
      results[3].numbers.push_back(static_cast<std::int8_t>(a + b));
    }
  }
  trace.check(results);
}

}  // namespace
}  // namespace recurra
