// Gather, Scatter, Sort and Accumulate.
#include <map>

#include "cpu_kernel_fixture.hpp"
#include "recurra/error.hpp"

namespace recurra::cpu {
namespace {

class IndexingTest : public KernelTest {
 protected:
  /// The index into [shape..., 5, 7] that two index tensors give.
  Dims picked(const Dims& index, const Value& first, const Value& second) {
    return joined(index, {static_cast<std::int64_t>(at(first, index) + 5) % 5,
                          static_cast<std::int64_t>(at(second, index) + 7) % 7});
  }
};

TEST_P(IndexingTest, Gathers) {
  for (int trial = 0; trial < 60; ++trial) {
    clear();
    const Dims shape = random_shape(pick(0, 3), 600);
    const Value data = trial % 2 == 0 ? random_broadcast(joined(shape, {5, 7}))
                                      : random_integers(joined(shape, {5, 7}), DataType::Int64, 0, 1LL << 40);
    const Value first = random_integers(shape, DataType::Int32, -5, 4);
    const Value second = random_integers(shape, DataType::Int64, -7, 6);
    const Value result = output(shape, data.type);
    run({Gather(), {data, first, second}, {result}});
    ASSERT_TRUE(matches(result, [&](const Dims& index) { return at(data, picked(index, first, second)); }));
  }
}

TEST_P(IndexingTest, ScattersInOrder) {
  for (int trial = 0; trial < 40; ++trial) {
    clear();
    const Dims shape = {pick(1, 9), pick(1, 20)};
    const Value data = random_values({5, 7, shape[1]});
    const Value updates = random_broadcast(shape);
    const Value first = random_integers(shape, DataType::Int64, -5, 4);
    const Value second = random_integers(shape, DataType::Int32, -7, 6);
    is_dense_ = true;
    const Value result = output(data.shape());
    const Scatter scatter = {{joined(shape, {5, 7}), {0, 1, 7 * shape[1], shape[1]}}, static_cast<Combine>(trial % 5)};
    run({scatter, {data, updates, first, second}, {result}});

    std::map<Dims, double> wanted;
    for_each_index(data.shape(), [&](const Dims& index) { wanted[index] = at(data, index); });
    for_each_index(shape, [&](const Dims& index) {
      const Dims target = picked(index, first, second);
      double& old = wanted[{target[2], target[3], target[1]}];
      const double update = at(updates, index);
      old = std::array{update, old + update, old * update, std::max(old, update), std::min(old, update)}[trial % 5];
    });
    ASSERT_TRUE(matches(
        result, [&](const Dims& index) { return wanted[index]; }, 1e-6));
  }
}

TEST_P(IndexingTest, NamesABadIndex) {
  const Value data = random_values({200, 200, 5});
  const Value indices = filled(add(Role::Input, {200, 200}, DataType::Int64), [](const Dims&) { return 0; });
  const Node node = {Gather(), {data, indices}, {output({200, 200})}, {"lookup"}};
  element<std::int64_t>(indices, {190, 2}) = 1LL << 40;
  const auto executable = compile(node);
  try {
    run(*executable);
    FAIL() << "no error";
  } catch (const Error& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("gather 'lookup': index 1099511627776 at position [190, 2]"))
        << error.what();
  }
  EXPECT_NO_THROW(run(*compile(node, Precision::Fp32, false)));
  element<std::int64_t>(indices, {190, 2}) = 0;
  run(*executable);
  EXPECT_TRUE(matches(node.outputs[0], [&](const Dims& index) { return at(data, joined(index, {0})); }));
}

TEST_P(IndexingTest, SortsStably) {
  for (int trial = 0; trial < 40; ++trial) {
    clear();
    const Value x = random_integers(random_shape(2, 1200), trial % 4 < 2 ? DataType::Float32 : DataType::Int64, -9, 9);
    const Dims shape = {x.shape()[0], pick(1, x.shape()[1])};
    const bool descending = trial % 2 == 0;
    const Value values = trial % 3 == 0 ? Value() : output(shape, x.type);
    const Value positions = trial % 3 == 1 ? Value() : output(shape, DataType::Int64);
    run({Sort{descending}, {x}, {values, positions}});
    std::vector<Dims> orders(shape[0], axis_range(0, x.shape()[1]));
    for (std::int64_t row = 0; row < shape[0]; ++row) {
      std::ranges::stable_sort(orders[row], {}, [&](std::int64_t n) {
        return at(x, {row, n}) * (descending ? -1 : 1);
      });
    }
    ASSERT_TRUE(!values || matches(values, [&](const Dims& i) { return at(x, {i[0], orders[i[0]][i[1]]}); }));
    ASSERT_TRUE(!positions || matches(positions, [&](const Dims& i) { return orders[i[0]][i[1]]; }));
  }
}

TEST_P(IndexingTest, Accumulates) {
  for (int trial = 0; trial < 20; ++trial) {
    clear();
    const bool sums = trial % 2 == 0;
    const Value x =
        random_integers({pick(1, 200), pick(1, 12)}, trial % 4 < 2 ? DataType::Float32 : DataType::Int32, -3, 3);
    const Value result = output(x.shape(), x.type);
    run({Accumulate{sums ? Reduction::Sum : Reduction::Product}, {x}, {result}});
    ASSERT_TRUE(matches(result, [&](const Dims& index) {
      double total = sums ? 0 : 1;
      for (std::int64_t n = 0; n <= index[1]; ++n)
        total = sums ? total + at(x, {index[0], n}) : total * at(x, {index[0], n});
      return total;
    }));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, IndexingTest, testing::ValuesIn(machines()), machine_name);

}  // namespace
}  // namespace recurra::cpu
