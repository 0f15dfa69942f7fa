#include <limits>

#include "cpu_kernel_fixture.hpp"

namespace recurra::cpu {
namespace {

using enum ScalarOp;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

class MapTest : public KernelTest {
 protected:
  /// Floats of every exponent and both signs, many more of everyday size, and the special ones.
  Value all_kinds_of_float() {
    std::vector<float> values = {0, -0.0F, 1, -1, 0.5, -0.5, 1.5, 2.5, 88.7F, -103.9F, kInfinity, -kInfinity, kNaN};
    for (std::uint64_t bits = 1; bits < 1ULL << 32; bits += 500'009) {
      values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
      values.push_back(static_cast<float>(uniform(pick_from({1, 5, 20, 100}))));
    }
    return listed(values, DataType::Float32);
  }

  template <class T>
  Value listed(const std::vector<T>& values, DataType type) {
    Value value = add(Role::Input, {std::ssize(values)}, type);
    for (std::int64_t index = 0; index < std::ssize(values); ++index) element<T>(value, {index}) = values[index];
    return value;
  }

  Value apply(ScalarOp op, const std::vector<Value>& inputs, DataType type) {
    std::vector<Term> terms;
    for (const Value& input : inputs) terms.push_back(operand(std::ssize(terms), input.element()));
    terms.push_back(term(op, {0, 1, 2}, element_of(type)));
    Value result = output(inputs[0].shape(), type);
    run({Map{expression(terms)}, inputs, {result}});
    return result;
  }

  template <class T>
  std::vector<T> integer_results(ScalarOp op, const std::vector<T>& a, const std::vector<T>& b) {
    clear();
    const DataType type = sizeof(T) == 4 ? DataType::Int32 : DataType::Int64;
    const Value result = apply(op, {listed(a, type), listed(b, type)}, type);
    std::vector<T> values;
    for_each_index(result.shape(), [&](const Dims& index) { values.push_back(element<T>(result, index)); });
    return values;
  }

  template <class T>
  void check_integer_edges() {
    using Values = std::vector<T>;
    constexpr T kLow = std::numeric_limits<T>::min();
    constexpr T kHigh = std::numeric_limits<T>::max();
    constexpr T kBits = 8 * sizeof(T);
    EXPECT_EQ(integer_results<T>(Add, {kHigh, -3}, {1, 5}), (Values{kLow, 2}));
    EXPECT_EQ(integer_results<T>(Sub, {kLow, 3}, {1, 5}), (Values{kHigh, -2}));
    EXPECT_EQ(integer_results<T>(Mul, {kHigh, -3}, {2, 5}), (Values{-2, -15}));
    EXPECT_EQ(integer_results<T>(Div, {-7, 7, kLow}, {2, 0, -1}), (Values{-3, 0, kLow}));
    EXPECT_EQ(integer_results<T>(Remainder, {-7, 7, kLow}, {2, 0, -1}), (Values{-1, 0, 0}));
    EXPECT_EQ(integer_results<T>(Pow, {3, 2, -1, -1, 0}, {19, -1, -3, -2, 0}), (Values{1162261467, 0, -1, 1, 1}));
    EXPECT_EQ(integer_results<T>(ShiftLeft, {1, 1, 1}, {kBits - 1, kBits, -1}), (Values{kLow, 0, 0}));
    EXPECT_EQ(integer_results<T>(ShiftRight, {-1, -1}, {1, kBits}), (Values{kHigh, 0}));
    EXPECT_EQ(integer_results<T>(BitXor, {12}, {10}), (Values{6}));
    EXPECT_EQ(integer_results<T>(Min, {kHigh, -4}, {kHigh - 1, 2}), (Values{kHigh - 1, -4}));
  }
};

TEST_P(MapTest, FunctionsHoldOverTheWholeRange) {
  struct Case {
    ScalarOp op;
    double (*formula)(double);
    double relative = 0;
    double absolute = 0;
  };
  constexpr double kClose = 4e-7;
  constexpr double kDenormal = 3e-45;
  const std::vector<Case> cases = {
      {Neg, [](double x) { return -x; }},
      {Abs, std::abs},
      {Sign, [](double x) { return x > 0   ? 1
                                   : x < 0 ? -1
                                           : x; }},
      {Floor, std::floor},
      {Ceil, std::ceil},
      {RoundEven, std::nearbyint},
      {Sqrt, std::sqrt, kClose},
      {Exp, std::exp, kClose, kDenormal},
      {Log, std::log, kClose},
      {Sin, std::sin, kClose, 1e-7},
      {Cos, std::cos, kClose, 1e-7},
      {Tan, std::tan, kClose},
      {Asin, std::asin, kClose},
      {Acos, std::acos, kClose},
      {Atan, std::atan, kClose},
      {Tanh, std::tanh, kClose, kDenormal},
      {Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, kClose, 5e-39},
      {Softplus, [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }, kClose, kDenormal},
      {Erf, std::erf, kClose, kDenormal}};
  for (const Case& test : cases) {
    clear();
    const Value x = all_kinds_of_float();
    const auto wanted = [&](const Dims& index) { return static_cast<float>(test.formula(at(x, index))); };
    EXPECT_TRUE(matches(apply(test.op, {x}, DataType::Float32), wanted, test.relative, test.absolute))
        << op_name(test.op);
  }
}

TEST_P(MapTest, PairsOfFloatsFollowIeee) {
  const std::vector<std::pair<ScalarOp, float (*)(float, float)>> cases = {
      {Add, [](float a, float b) { return a + b; }},
      {Sub, [](float a, float b) { return a - b; }},
      {Mul, [](float a, float b) { return a * b; }},
      {Div, [](float a, float b) { return a / b; }},
      {Remainder, std::fmod},
      {Pow, std::pow},
      {Min, [](float a, float b) { return std::isunordered(a, b) ? kNaN : std::min(a, b); }},
      {Max, [](float a, float b) { return std::isunordered(a, b) ? kNaN : std::max(a, b); }},
      {Equal, [](float a, float b) -> float { return a == b; }},
      {Less, [](float a, float b) -> float { return a < b; }},
      {LessEqual, [](float a, float b) -> float { return a <= b; }}};
  const std::vector<float> values = {0, 1, -1, 2, -2.5, 1e-40F, 3e38F, kInfinity, -kInfinity, kNaN};
  for (const auto& test : cases) {
    clear();
    const Value a = filled(add(Role::Input, {10, 10}), [&](const Dims& index) { return values[index[0]]; });
    const Value b = filled(add(Role::Input, {10, 10}), [&](const Dims& index) { return values[index[1]]; });
    const Value result = apply(test.first, {a, b}, test.first >= Equal ? DataType::Int32 : DataType::Float32);
    EXPECT_TRUE(matches(result, [&](const Dims& index) { return test.second(values[index[0]], values[index[1]]); }))
        << op_name(test.first);
  }
}

TEST_P(MapTest, IntegersWrapAndNeverTrap) {
  check_integer_edges<std::int32_t>();
  check_integer_edges<std::int64_t>();
}

TEST_P(MapTest, FloatsSaturateWhenTheyBecomeIntegers) {
  for (const DataType type : {DataType::Int32, DataType::Int64}) {
    clear();
    const Value x = all_kinds_of_float();
    const double limit = type == DataType::Int32 ? 0x1p31 : 0x1p63;
    EXPECT_TRUE(matches(apply(Convert, {x}, type), [&](const Dims& index) {
      return std::isnan(at(x, index)) ? 0 : std::clamp(std::trunc(at(x, index)), -limit, limit - 1);
    }));
  }
}

TEST_P(MapTest, RoundsToHalf) {
  const std::vector<float> wanted = {0, 2048, 2052, 65504, kInfinity, -0x1p-24F, 0, kNaN};
  const Value x = listed<float>({0, 2049, 2051, 65519, 65520, -4e-8F, 2e-8F, kNaN}, DataType::Float32);
  EXPECT_TRUE(matches(apply(RoundToHalf, {x}, DataType::Float32), [&](const Dims& index) { return wanted[index[0]]; }));
}

TEST_P(MapTest, MixedExpressionsRunOverAnyLayout) {
  const Expression code = {{operand(0), operand(1), operand(2, Element::I64), term(Mul, {0, 1}), term(Convert, {2}),
                            term(Add, {4, 3}), literal(0.25F), term(Less, {0, 6}, Element::I32), term(Tanh, {5}),
                            term(Select, {7, 8, 1}), term(Mul, {2, 2}, Element::I64), term(Mul, {9, 9})},
                           {11, 10, 5, 1, 6, 11}};
  for (int trial = 0; trial < 200; ++trial) {
    clear();
    const Dims shape = random_shape(pick(0, 4), trial % 20 == 0 ? 40000 : 2500);
    const Value a = random_broadcast(shape);
    const Value b = random_broadcast(shape);
    const Value n = random_integers(shape, DataType::Int64, -3, 3);
    const auto sum = [&](const Dims& index) { return at(a, index) * at(b, index) + at(n, index); };
    const auto square = [&](const Dims& i) { return std::pow(at(a, i) < 0.25 ? std::tanh(sum(i)) : at(b, i), 2); };
    const std::vector<Formula> formulas = {square,
                                           [&](const Dims& index) { return at(n, index) * at(n, index); },
                                           sum,
                                           [&](const Dims& index) { return at(b, index); },
                                           [](const Dims&) { return 0.25; },
                                           square};
    std::vector<Value> outputs;
    for (const int result : code.results) outputs.push_back(output(shape, result == 10 ? n.type : a.type));
    run({Map{code}, {a, b, n}, outputs});
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      ASSERT_TRUE(matches(outputs[index], formulas[index], 1e-6)) << "output " << index << " of trial " << trial;
    }
  }
}

TEST_P(MapTest, CopiesBetweenAnyLayouts) {
  for (int trial = 0; trial < 300; ++trial) {
    clear();
    const Value floats = random_broadcast(random_shape(pick(0, 4), trial % 20 == 0 ? 80000 : 4000));
    const Value integers = random_integers(random_shape(2, 500), DataType::Int64, -(1LL << 50), 1LL << 50);
    const std::vector<Value> outputs = {output(floats.shape()), output(integers.shape(), integers.type)};
    run({Copy(), {floats, integers}, outputs});
    ASSERT_TRUE(matches(outputs[0], [&](const Dims& index) { return at(floats, index); })) << trial;
    ASSERT_TRUE(matches(outputs[1], [&](const Dims& index) { return at(integers, index); })) << trial;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, MapTest, testing::ValuesIn(machines()), machine_name);

}  // namespace
}  // namespace recurra::cpu
