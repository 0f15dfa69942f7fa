#include "graph/operations/reductions.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/fourier.hpp"
#include "graph/operations/normalization.hpp"
#include "graph/views.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

template <Reduction kReduction>
void over_axes(Operation& op) {
  const Value x = op.input(0);
  // A scalar takes any axes.
  op.give(x.rank() == 0 ? x
                        : reduce(op.builder, kReduction, x, op.integers(1), op.options<file::Reduce>().keep_axes()));
}

void lower_mean(Operation& op) {
  const Value x = op.input(0);
  op.give(x.rank() == 0 ? x : mean(op.builder, x, op.integers(1), op.options<file::Reduce>().keep_axes()));
}

template <Reduction kReduction>
void best_position(Operation& op) {
  op.give(arg_reduce(op.builder, kReduction, op.input(0), op.integer(1), false));
}

void largest_few(Operation& op) {
  const auto [values, positions] = top_k(op.builder, op.input(0), -1, op.integer(1), true);
  op.give(values);
  op.give(positions);
}

void running_sum(Operation& op) {
  const auto& options = op.options<file::Cumsum>();
  op.give(cumulative(op.builder, Reduction::Sum, op.input(0), op.integer(1), options.exclusive(), options.reversed()));
}

void lower_softmax(Operation& op) {
  const float beta = op.options<file::Softmax>().beta();
  op.give(softmax(op.builder, beta == 1 ? op.input(0) : multiply(op.builder, op.input(0), beta), {-1}));
}

void unit_length(Operation& op) {
  constexpr double kSmallestLength = 1e-6;
  const Value x = op.input(0);
  const Value length = maximum(op.builder, norm(op.builder, x, {-1}, true, 2), kSmallestLength);
  op.give(divide(op.builder, x, length), op.options<file::L2Norm>().activation());
}

void local_response(Operation& op) {
  const auto& options = op.options<file::LocalResponseNorm>();
  op.give(local_response_normalize(op.builder, op.input(0), -1, options.radius(), options.radius(), options.bias(),
                                   options.alpha(), options.beta()));
}

void real_fourier_2d(Operation& op) {
  const Dims lengths = op.integers(1, 2);
  const Value x = op.input(0);
  const int rows = normalize_axis(-2, x.rank());
  const Value spectra = fourier_transform(op.builder, unsqueeze(x, -1), rows + 1, lengths[1], false, true);
  // A transform in one dimension is exported with a single row.
  const bool single_row = lengths[0] == 1 && x.shape()[rows] == 1;
  op.give(single_row ? spectra : fourier_transform(op.builder, spectra, rows, lengths[0], false, false));
}

void magnitude(Operation& op) {
  Builder& builder = op.builder;
  const auto squared = [&](int part) { return square(builder, select(op.input(0), -1, part)); };
  op.give(builder.apply(ScalarOp::Sqrt, add(builder, squared(0), squared(1))));
}

}  // namespace

Lowerings reduction_lowerings() {
  using enum Reduction;
  return {
      {"ARG_MAX", best_position<ArgMax>},
      {"ARG_MIN", best_position<ArgMin>},
      {"COMPLEX_ABS", magnitude, Complex::Whole},
      {"CUMSUM", running_sum},
      {"IMAG", [](Operation& op) { op.give(select(op.input(0), -1, 1)); }, Complex::Whole},
      {"L2_NORMALIZATION", unit_length},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response},
      {"LOG_SOFTMAX", [](Operation& op) { op.give(log_softmax(op.builder, op.input(0), {-1})); }},
      {"MEAN", lower_mean},
      {"REAL", [](Operation& op) { op.give(select(op.input(0), -1, 0)); }, Complex::Whole},
      {"REDUCE_ALL", over_axes<Min>},
      {"REDUCE_ANY", over_axes<Max>},
      {"REDUCE_MAX", over_axes<Max>},
      {"REDUCE_MIN", over_axes<Min>},
      {"REDUCE_PROD", over_axes<Product>},
      {"RFFT2D", real_fourier_2d, Complex::Whole},
      {"SOFTMAX", lower_softmax},
      {"SUM", over_axes<Sum>},
      {"TOPK_V2", largest_few},
  };
}

}  // namespace recurra::tflite
