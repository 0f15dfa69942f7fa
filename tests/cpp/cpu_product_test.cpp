// MatMul and Reduce.
#include <limits>

#include "cpu/product/weight_cache.hpp"
#include "cpu/program.hpp"
#include "cpu_kernel_fixture.hpp"

namespace recurra::cpu {
namespace {

using enum ScalarOp;

Dims part(const Dims& dims, std::int64_t first, std::int64_t count) {
  return {dims.begin() + first, dims.begin() + first + count};
}

class ProductTest : public KernelTest {
 protected:
  Formula product_of(const MatMul& product, const Value& a, const Value& b) {
    const int left_rank = product.batch_rank + product.row_rank;
    Dims a_offsets;
    Dims b_offsets;
    for_each_index(part(a.shape(), left_rank, product.depth_rank), [&](const Dims& k) {
      a_offsets.push_back(position_in(a.view.axes(left_rank, product.depth_rank), k) - a.view.offset);
      b_offsets.push_back(position_in(b.view.axes(product.batch_rank, product.depth_rank), k) - b.view.offset);
    });
    return [=, this](const Dims& index) {
      const Dims start(product.depth_rank);
      const float* left = &element<float>(a, joined(part(index, 0, left_rank), start));
      const float* right = &element<float>(
          b, joined(joined(part(index, 0, product.batch_rank), start), part(index, left_rank, product.column_rank)));
      double sum = 0;
      for (std::size_t k = 0; k < a_offsets.size(); ++k) sum += double{left[a_offsets[k]]} * right[b_offsets[k]];
      return sum;
    };
  }

  /// Multiplies by [depth, columns] weights, and returns how they were packed.
  std::string check_weights(std::int64_t rows, const Value& b, Precision precision, double tolerance) {
    const Value a = random_values({rows, b.shape()[0]});
    const Value result = output({rows, b.shape()[1]});
    const auto executable = compile({MatMul(), {a, b}, {result}}, precision);
    run(*executable);
    EXPECT_TRUE(matches(result, product_of({}, a, b), tolerance)) << rows << " rows";
    return executable->launches()[0].reason;
  }
};

TEST_P(ProductTest, MultipliesAnyRanksAndLayouts) {
  for (int trial = 0; trial < 400; ++trial) {
    clear();
    const Dims batch = random_shape(pick(0, 3) / 2, 5);
    const Dims rows = random_shape(pick(0, 2), 130);
    const Dims depth = trial % 50 == 0 ? Dims{0} : random_shape(pick(0, 2), 130);
    const Dims columns = random_shape(pick(0, 2), 130);
    const auto factor = [&](const Dims& shape) {
      return random_values(shape, pick(0, 1) == 0 ? Role::Input : Role::Constant, 1, pick(0, 3) == 0);
    };
    const Value a = factor(joined(joined(batch, rows), depth));
    const Value b = factor(joined(joined(batch, depth), columns));
    const Value result = output(joined(joined(batch, rows), columns));
    const Value bias = random_broadcast(result.shape());
    const std::vector<Expression> epilogues = {
        {},
        expression({term(Result, {}), operand(0), term(Add, {1, 0})}),
        expression({term(Result, {}), operand(0), term(Add, {0, 1}), literal(0), term(Max, {2, 3})}),
        expression({term(Result, {}), operand(0), term(Add, {0, 1}), term(Sub, {2, 0})})};
    const int ending = trial % 4;
    const MatMul product = {static_cast<int>(batch.size()), static_cast<int>(rows.size()),
                            static_cast<int>(depth.size()), static_cast<int>(columns.size()), epilogues[ending]};
    run({product, ending == 0 ? std::vector{a, b} : std::vector{a, b, bias}, {result}});
    const Formula sum = product_of(product, a, b);
    const auto wanted = [&](const Dims& index) {
      const double biased = sum(index) + at(bias, index);
      return std::array{biased - at(bias, index), biased, std::max(biased, 0.0), at(bias, index)}[ending];
    };
    ASSERT_TRUE(matches(result, wanted, 1e-5)) << trial;
  }
}

TEST_P(ProductTest, ConvolvesThroughWindows) {
  for (const std::int64_t channels : {1, 3, 16}) {
    clear();
    Value windows = random_values({23, 30, channels});
    const Dims strides = windows.view.strides;
    windows.view.shape = {11, 26, 3, 3, channels};
    windows.view.strides = {2 * strides[0], strides[1], strides[0], 2 * strides[1], strides[2]};
    const Value weights = random_values({3, 3, channels, 24}, Role::Constant);
    const Value result = output({11, 26, 24});
    const MatMul product = {0, 2, 3, 1};
    run({product, {windows, weights}, {result}});
    EXPECT_TRUE(matches(result, product_of(product, windows, weights), 1e-5));
  }
}

TEST_P(ProductTest, PairsWindowsOfThreeTaps) {
  for (const Dims& positions : std::vector<Dims>{{1, 1, 131}, {2, 20, 7}, {1, 9, 24}}) {
    clear();
    is_dense_ = true;
    Value windows = random_values({positions[0], positions[1] + 2, positions[2] + 2, 13});
    element<float>(windows, {0, 1, 5, 2}) = std::numeric_limits<float>::quiet_NaN();
    const Dims strides = windows.view.strides;
    windows.view = {joined(positions, {3, 3, 13}), {strides[0], strides[1], strides[2], strides[1], strides[2], 1}};
    is_dense_ = false;
    const Value weights = random_values({positions[0], 3, 3, 13, 37}, Role::Constant);
    const Value result = output(joined(positions, {37}));
    const Value bias = random_broadcast(result.shape());
    const MatMul product = {1, 2, 3, 1, expression({term(Result, {}), operand(0), term(Add, {0, 1})})};
    const auto executable = compile({product, {windows, weights, bias}, {result}});
    run(*executable);
    EXPECT_EQ(executable->launches()[0].kernel, "paired_windows");
    const Formula sum = product_of(product, windows, weights);
    EXPECT_TRUE(matches(
        result, [&](const Dims& index) { return sum(index) + at(bias, index); }, 1e-5));
  }
}

TEST_P(ProductTest, SplitsLongDepths) {
  check_weights(3, random_values({5000, 40}, Role::Constant, 0.05), Precision::Fp32, 1e-5);
  check_weights(200, random_values({700, 17}, Role::Constant, 0.05), Precision::Fp32, 1e-5);
}

TEST_P(ProductTest, KeepsWeightsAsNarrowAsTheyCame) {
  for (const std::int64_t rows : {1, 2, 3, 4, 5, 6, 13}) {
    clear();
    const auto weights = [&](const Formula& formula) { return filled(add(Role::Constant, {130, 150}), formula); };
    const Value quantised = weights([&](const Dims& index) {
      return static_cast<float>(pick(-index[1] % 129, 100)) * (1e-4F + 1e-5F * static_cast<float>(index[1]));
    });
    const Value halves = weights([&](const Dims&) { return std::ldexp(pick(-2047, 2047), pick(-16, -12)); });
    const Value large = random_values({130, 150}, Role::Constant, 1e6);
    EXPECT_NE(check_weights(rows, quantised, Precision::Fp32, 1e-5).find("int8"), std::string::npos);
    EXPECT_NE(check_weights(rows, halves, Precision::Fp32, 1e-5).find("fp16"), std::string::npos);
    EXPECT_NE(check_weights(rows, large, Precision::Fp16, 1e4).find("fp16"), std::string::npos);
    const Value nearly = weights([&](const Dims& index) { return at(quantised, index) + (index[0] == 77 ? 1e-6 : 0); });
    EXPECT_NE(check_weights(rows, nearly, Precision::Fp32, 1e-5).find("fp32"), std::string::npos);
  }
}

TEST_P(ProductTest, SaysThatWeightsArePackedWhenItRunsInStrips) {
  is_dense_ = true;
  const Value a = random_values({64, 40});
  const Value b = random_values({40, 32}, Role::Constant);
  const Value maxima = output({64});
  const Value sums = {static_cast<TensorId>(graph_.tensors.size()), DataType::Float32, View::dense({64, 32})};
  graph_.tensors.push_back({Element::F32, sums.count(), Role::Temporary});
  graph_.nodes = {{MatMul(), {a, b}, {sums}},
                  {Reduce{Reduction::Max, 1, 1, expression({operand(0)})}, {sums}, {maxima}}};
  WeightCache weights;
  const Program program(graph_, {.weights = &weights, .always_split = true});
  const Step& product = *program.steps()[0];
  EXPECT_NE(product.describe().second.find("in strips"), std::string::npos);
  EXPECT_FALSE(product.has_packed(0));
  EXPECT_TRUE(product.has_packed(1));
}

class ReduceTest : public KernelTest {
 protected:
  static Formula reduction_of(Reduction reduction, const Dims& reduced, const Formula& value) {
    return [=](const Dims& kept) {
      constexpr double kInfinity = std::numeric_limits<double>::infinity();
      const bool largest = reduction == Reduction::Max || reduction == Reduction::ArgMax;
      double sum = 0;
      double product = 1;
      double best = largest ? -kInfinity : kInfinity;
      double best_position = 0;
      double position = 0;
      for_each_index(reduced, [&](const Dims& index) {
        const double x = value(joined(kept, index));
        sum += x;
        product *= x;
        if (!std::isnan(best) && (std::isnan(x) || (largest ? x > best : x < best))) best = x, best_position = position;
        ++position;
      });
      return std::array{sum, product, best, best, best_position, best_position}[static_cast<int>(reduction)];
    };
  }
};

TEST_P(ReduceTest, ReducesAnyRanksAndLayouts) {
  const std::vector<Expression> prologues = {expression({operand(0)}),
                                             expression({operand(0), operand(1), term(Mul, {0, 1})}),
                                             expression({operand(0), operand(1), term(Min, {0, 1})})};
  for (int trial = 0; trial < 900; ++trial) {
    clear();
    const auto reduction = static_cast<Reduction>(std::max<std::int64_t>(pick(-3, 5), 0));
    const Dims kept = random_shape(pick(0, 3), 1200);
    const Dims reduced = trial % 60 == 0 ? Dims{2, 0} : random_shape(pick(0, 2), 6000 / element_count(kept));
    const Value a = random_broadcast(joined(kept, reduced));
    const Value b = random_values(a.shape(), trial % 2 == 0 ? Role::Input : Role::Constant, 1, true);
    if (trial % 7 == 0 && a.count() > 0) element<float>(a, Dims(a.rank())) = std::numeric_limits<float>::quiet_NaN();
    const int prologue = trial % 3;
    const Formula total = reduction_of(reduction, reduced, [&](const Dims& index) {
      const float x = element<float>(a, index);
      const float y = element<float>(b, index);
      return std::array{x, x * y, std::min(x, y)}[prologue];
    });
    Reduce reduce = {reduction, static_cast<int>(reduced.size()), 2, prologues[prologue]};
    if (reduction >= Reduction::ArgMax) {
      const Value result = output(kept, DataType::Int64);
      run({reduce, {a, b}, {result}});
      ASSERT_TRUE(matches(result, total)) << trial;
    } else {
      const Value scale = random_broadcast(kept);
      const Value result = output(kept);
      reduce.epilogue = expression({term(Result, {}), operand(0), term(Mul, {0, 1})});
      run({reduce, {a, b, scale}, {result}});
      ASSERT_TRUE(matches(
          result, [&](const Dims& index) { return total(index) * at(scale, index); }, 2e-5))
          << trial;
    }
  }
}

TEST_P(ReduceTest, ReducesIntegers) {
  for (int trial = 0; trial < 60; ++trial) {
    clear();
    const auto reduction = static_cast<Reduction>(trial % 6);
    const DataType type = pick(0, 1) == 0 ? DataType::Int32 : DataType::Int64;
    const Dims kept = random_shape(2, 40);
    const Dims reduced = random_shape(2, reduction == Reduction::Product ? 8 : 2500);
    const Value x = random_integers(joined(kept, reduced), type, -9, 9);
    const Value result = output(kept, reduction >= Reduction::ArgMax ? DataType::Int64 : type);
    run({Reduce{reduction, 2, 1, expression({operand(0, x.element())})}, {x}, {result}});
    ASSERT_TRUE(matches(result, reduction_of(reduction, reduced, [&](const Dims& index) { return at(x, index); })));
  }
}

TEST_P(ReduceTest, LongSumsStayAccurate) {
  is_dense_ = true;
  const Value x = filled(add(Role::Input, {1'000'000}), [](const Dims&) { return 0.1; });
  const Value result = output({});
  run({Reduce{Reduction::Sum, 1, 1, expression({operand(0)})}, {x}, {result}});
  EXPECT_TRUE(matches(
      result, [](const Dims&) { return 1e5; }, 1e-5));
}

INSTANTIATE_TEST_SUITE_P(Cpu, ProductTest, testing::ValuesIn(machines()), machine_name);
INSTANTIATE_TEST_SUITE_P(Cpu, ReduceTest, testing::ValuesIn(machines()), machine_name);

}  // namespace
}  // namespace recurra::cpu
