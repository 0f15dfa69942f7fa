#include <limits>

#include "gpu/codegen/terms.hpp"
#include "gpu_kernel_fixture.hpp"
#include "graph/views.hpp"

namespace recurra::gpu {
namespace {

using enum ScalarOp;

Dims joined(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Kernels : public GpuTest {
 protected:
  void add_random_map() {
    const Dims shape = random_shape(pick(0, 4), 20'000);
    const DataType type = any_type();
    const std::vector<Value> inputs = {random_input(shape, type), random_input(shape, type)};
    Expression expression = applying(Sub, inputs, element_of(type));
    expression.results.push_back(1);
    add({Map{expression}, inputs, {strided(Role::Output, shape, type), strided(Role::Output, shape, type)}});
  }

  // Slices of a dense tensor along one axis, which the caller's view may permute.
  void add_concat(Dims shape, std::int64_t axis, const Dims& sizes, DataType type = DataType::Float32) {
    shape[axis] = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
    const Value whole = dense(Role::Output, shape, type);
    Node node = {Copy{}};
    std::int64_t start = 0;
    for (const std::int64_t size : sizes) {
      node.inputs.push_back(random_input(node.outputs.emplace_back(slice(whole, axis, start, size)).shape(), type));
      start += size;
    }
    add(node);
  }

  void add_random_concat() {
    const Dims shape = random_shape(pick(1, 4), 3000);
    Dims sizes(pick(1, 5));
    for (std::int64_t& size : sizes) size = pick_from({1, 3, 4, 8});
    add_concat(shape, pick(0, std::ssize(shape) - 1), sizes, any_type());
  }

  void add_reduce(Reduction reduction, const Value& input, int reduced_rank, bool has_epilogue) {
    const Dims kept(input.shape().begin(), input.shape().end() - reduced_rank);
    const DataType type = reduction >= Reduction::ArgMax ? DataType::Int64 : input.type;
    Node node = {Reduce{reduction, reduced_rank, 1, identity_expression(input.element())},
                 {input},
                 {strided(Role::Output, kept, type)}};
    if (has_epilogue) {
      std::get<Reduce>(node.primitive).epilogue = adding_epilogue(element_of(type));
      node.inputs.push_back(random_input(kept, type));
    }
    add(node);
  }

  void add_random_reduce() {
    const auto reduction = static_cast<Reduction>(pick(0, 5));
    const Dims reduced = random_shape(pick(1, 2), 5000);
    const std::int64_t limit = reduction == Reduction::Product ? 1 : 900;
    const Value input = random_input(joined(random_shape(pick(0, 2), 100), reduced), any_type(), -limit, limit);
    add_reduce(reduction, input, static_cast<int>(reduced.size()), pick(0, 1) == 0);
  }

  void add_random_gather() {
    const Dims shape = random_shape(pick(0, 3), 400);
    const Dims indexed = random_shape(pick(1, 2), 70);
    const DataType type = any_type();
    Node node = {Gather{}, {random_input(joined(shape, indexed), type)}, {strided(Role::Output, shape, type)}};
    for (const std::int64_t size : indexed) {
      node.inputs.push_back(random_input(shape, pick_from({DataType::Int32, DataType::Int64}), -size, size - 1));
    }
    add(node);
  }

  // Rows of a table.
  void add_row_gather(std::int64_t rows, std::int64_t width, std::int64_t count) {
    const Value table = broadcast_to(transpose(dense_input({rows, width}), {1, 0}), {count, width, rows});
    const Value index = whole_numbers(dense(Role::Input, {count, 1}, DataType::Int64), -rows, rows - 1);
    add({Gather{}, {table, broadcast_to(index, {count, width})}, {dense(Role::Output, {count, width})}});
  }

  void add_row_scatter(std::int64_t rows, std::int64_t width, std::int64_t count, Combine combine, DataType type) {
    const Value output = dense(Role::Output, {rows, width}, type);
    const Value index = filled(dense(Role::Input, {count, 1}, DataType::Int32), [&](std::int64_t k) {
      return combine == Combine::Replace ? (k + rows / 2) % rows - rows : pick(-rows, rows - 1);
    });
    const std::int64_t limit = combine == Combine::Mul ? 1 : 9;
    add({Scatter{broadcast_to(transpose(output, {1, 0}), {count, width, rows}).view, combine},
         {random_input({rows, width}, type), random_input({count, width}, type, -limit, limit),
          broadcast_to(index, {count, width})},
         {output}});
  }

  void add_random_scatter() {
    const auto combine = static_cast<Combine>(pick(0, 4));
    const std::int64_t rows = pick_from({1, 7, 300});
    add_row_scatter(rows, pick_from({1, 5, 8}), pick(1, combine == Combine::Replace ? rows : 500), combine, any_type());
  }

  void add_random_sort() {
    const Dims rows = random_shape(pick(0, 2), 20);
    const std::int64_t length = pick_from({1, 7, 64, 130, 1500});
    const Dims shape = joined(rows, {pick_from({std::int64_t{1}, length, pick(1, length)})});
    const DataType type = any_type();
    const std::int64_t absent = pick(0, 3);
    add({Sort{pick(0, 1) == 0},
         {random_input(joined(rows, {length}), type, -50, 50)},
         {absent == 0 ? Value() : strided(Role::Output, shape, type),
          absent == 1 ? Value() : strided(Role::Output, shape, DataType::Int64)}});
  }

  void add_random_accumulate() {
    const Dims shape = random_shape(pick(1, 3), 20'000);
    const DataType type = any_type();
    const Reduction reduction = pick_from({Reduction::Sum, Reduction::Sum, Reduction::Product});
    const std::int64_t limit = reduction == Reduction::Product ? 1 : 9;
    add({Accumulate{reduction}, {random_input(shape, type, -limit, limit)}, {strided(Role::Output, shape, type)}});
  }

  void add_random_nodes() {
    for (int round = 0; round < cases(); ++round) {
      add_random_map();
      add_random_concat();
      add_random_reduce();
      add_random_gather();
      add_random_scatter();
      add_random_sort();
      add_random_accumulate();
    }
  }
};

TEST_P(Kernels, MatchTheCpuOverRandomLayouts) {
  add_random_nodes();
  expect_as_on_cpu();
}

TEST_P(Kernels, MatchTheCpuOnTheirFastPaths) {
  add_map(Add, {transpose(dense_input({3, 50, 36}), {0, 2, 1}), dense_input({3, 36, 50})},
          dense(Role::Output, {3, 36, 50}));
  add_map(Mul, {dense_input({7, 9}), broadcast_to(dense_input({9}), {7, 9})}, dense(Role::Output, {7, 9}));
  add_reduce(Reduction::Sum, dense_input({3, 40'000}), 1, true);
  add_reduce(Reduction::Max, windows(dense_input({30, 8}), 0, 3, 2), 1, false);
  // The last vector of the input is mostly padding, which must not reach an output that is not aligned.
  const Value ragged = dense_input({17});
  add({Map{{{{ScalarOp::Operand}}, {0, 0}}},
       {ragged},
       {dense(Role::Output, {17}), slice(dense(Role::Output, {18}), 0, 1, 17)}});
  add_row_gather(50, 12, 70);
  add_row_scatter(50, 12, 30, Combine::Replace, DataType::Float32);
  expect_as_on_cpu();
}

class Splitting : public Kernels {};

TEST_P(Splitting, ServesOperandsLargerThanABinding) {
  add_map(Add, {transpose(dense_input({90, 70}), {1, 0}), dense_input({70, 90})}, dense(Role::Output, {70, 90}));
  add_reduce(Reduction::Sum, dense_input({2, 9000}), 1, true);
  add_reduce(Reduction::ArgMax, transpose(dense_input({700, 9}), {1, 0}), 1, false);
  add_reduce(Reduction::ArgMin, whole_numbers(dense(Role::Input, {3, 3000}), -9000, 9000), 2, true);
  add({Sort{}, {transpose(dense_input({700, 8}), {1, 0})}, {dense(Role::Output, {8, 5}), {}}});
  add_row_gather(900, 8, 600);
  add_row_scatter(900, 8, 5000, Combine::Add, DataType::Float32);
  add({Accumulate{}, {dense_input({9000})}, {dense(Role::Output, {9000})}});
  add({MatMul{.epilogue = adding_epilogue(Element::F32)},
       {dense_input({4, 512}), dense_input({512, 16}), dense_input({4, 16})},
       {dense(Role::Output, {4, 16})}});
  if (test_rounds() > 1) add_random_nodes();
  expect_as_on_cpu("binding_bytes=16384");
}

class Images : public Kernels {};

TEST_P(Images, HoldConcatenationsOnEveryAxis) {
  for (std::int64_t axis = 0; axis < 3; ++axis) add_concat({2, 3, 7}, axis, {3, 5});
  add_concat({2, 3, 7}, 2, {4, 8});
  const auto executable = compile();
  expect_as_on_cpu(*executable);
  const auto joins_images = [](const LaunchReport& launch) { return launch.storage == "image, image -> image"; };
  EXPECT_EQ(std::ranges::count_if(executable->launches(), joins_images), 4);
}

class Arithmetic : public GpuTest {
 protected:
  // One kernel for several operations, since compiling is what takes the time.
  void add_all(const std::vector<ScalarOp>& operations, const std::vector<Value>& inputs, DataType type) {
    Node node = {Map{}, inputs};
    Expression& expression = std::get<Map>(node.primitive).expression;
    expression.terms = applying(Neg, inputs, inputs[0].element()).terms;
    for (const ScalarOp op : operations) {
      const DataType result = op >= Equal && op <= LessEqual ? DataType::Int32 : type;
      expression.results.push_back(static_cast<std::int32_t>(expression.terms.size()));
      expression.terms.push_back({op, element_of(result), {0, 1}});
      node.outputs.push_back(dense(Role::Output, inputs[0].shape(), result));
    }
    add(node);
  }

  template <class T>
  std::vector<Value> all_pairs(const std::vector<T>& numbers, DataType type) {
    const Dims shape = {std::ssize(numbers), std::ssize(numbers)};
    const Value row = listed(numbers, type);
    return {broadcast_to(row, shape), broadcast_to(unsqueeze(row, 1), shape)};
  }

  /// The special ones, and `count` each of everyday size and of any exponent. None is subnormal.
  std::vector<float> floats(int count) {
    std::vector<float> numbers = {0, 1, 2, 3, 6, 10, 0.5F, 1.5F, 2.5F, 88.7F, 65520, 3e9F, 1e19F, INFINITY, NAN};
    for (int k = 0; k < count; ++k) {
      numbers.push_back(static_cast<float>(pick(1, 1 << 24)) / static_cast<float>(1 << pick(18, 25)));
      numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(pick(0x00800000, 0x7F7FFFFF))));
    }
    for (std::size_t k = numbers.size(); k-- > 0;) numbers.push_back(-numbers[k]);
    return numbers;
  }

  std::vector<std::int64_t> integers() {
    std::vector<std::int64_t> numbers = {0, 1, 2, 3, 7, 31, 32, 33, 63, 64, INT32_MAX, UINT32_MAX, INT64_MAX};
    for (int bits = 10; bits < 63; bits += 3) numbers.push_back(pick(0, std::int64_t{1} << bits));
    for (std::size_t k = numbers.size(); k-- > 0;) numbers.insert(numbers.end(), {-numbers[k], ~numbers[k]});
    return numbers;
  }
};

TEST_P(Arithmetic, OfFloatsIsWithinTolerance) {
  add_all({Sqrt, Exp, Log, Sin, Cos, Tan, Asin, Acos, Atan, Tanh, Sigmoid, Softplus, Erf},
          {listed(floats(5000), DataType::Float32)}, DataType::Float32);
  add_all({Div, Pow}, all_pairs(floats(40), DataType::Float32), DataType::Float32);
  expect_as_on_cpu("map=single", 1e-5);
}

TEST_P(Arithmetic, IsExactWhereItCanBe) {
  const std::vector<Value> pairs = all_pairs(floats(40), DataType::Float32);
  add_all(
      {Neg, Abs, Sign, Floor, Ceil, RoundEven, RoundToHalf, Add, Sub, Mul, Remainder, Min, Max, Equal, Less, LessEqual},
      pairs, DataType::Float32);
  for (const DataType type : {DataType::Int32, DataType::Int64}) {
    const std::vector<Value> whole = all_pairs(integers(), type);
    add_all({Neg, Abs, Sign, Add, Sub, Mul, Div, Remainder, Pow, Min, Max, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight,
             Equal, Less, LessEqual},
            whole, type);
    add_all({Convert}, {pairs[0]}, type);
    add_all({Convert}, {whole[0]}, DataType::Float32);
  }
  const Value factor = filled(dense(Role::Input, {999}), [](std::int64_t k) { return k + 1; });
  const Value product = add_map(Mul, {factor, reverse(factor, 0)}, dense(Role::Temporary, {999}));
  add_map(Div, {product, factor}, dense(Role::Output, {999}));
  expect_as_on_cpu("map=single");
}

TEST_P(Arithmetic, OfReductionsPassesNaNOnAndSurvivesNoTerms) {
  const Value row = listed<float>({1, -0.0F, 0, NAN, INFINITY, NAN, -INFINITY}, DataType::Float32);
  for (const Reduction reduction : {Reduction::Max, Reduction::ArgMin}) {
    const DataType type = reduction == Reduction::Max ? DataType::Float32 : DataType::Int64;
    const Reduce reduce = {reduction, 1, 1, identity_expression(Element::F32)};
    add({reduce, {windows(row, 0, 3, 1)}, {dense(Role::Output, {5}, type)}});
    if (reduction == Reduction::Max) add({reduce, {dense_input({5, 0})}, {dense(Role::Output, {5})}});
  }
  add({Sort{}, {row}, {dense(Role::Output, {7}), dense(Role::Output, {7}, DataType::Int64)}});
  expect_as_on_cpu();
}

INSTANTIATE_TEST_SUITE_P(Gpu, Kernels, testing::ValuesIn(settings()), setting_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Splitting, testing::ValuesIn(test_rounds() > 1 ? settings() : std::vector{settings()[0]}),
                         setting_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Images,
                         testing::Values(Setting{"vulkan", Storage::Image, false},
                                         Setting{"opencl", Storage::Image, false}),
                         setting_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Arithmetic, testing::ValuesIn(each_api()), setting_name);

}  // namespace
}  // namespace recurra::gpu
