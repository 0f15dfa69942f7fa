#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

Dims reduced_axes(const Call& call) {
  Dims axes = call.attribute_or_input("axes", 1).value_or(Dims());
  return axes.empty() && !call.flag("noop_with_empty_axes") ? all_axes(call.input(0).rank()) : axes;
}

bool keeps_axes(const Call& call) { return call.flag("keepdims", true); }

template <Reduction kReduction>
Value lower_reduce(Call& call) {
  return reduce(call.builder, kReduction, call.input(0), reduced_axes(call), keeps_axes(call));
}

Value lower_mean(Call& call) { return mean(call.builder, call.input(0), reduced_axes(call), keeps_axes(call)); }

Value sum_of(Call& call, const Value& terms) {
  return reduce(call.builder, Reduction::Sum, terms, reduced_axes(call), keeps_axes(call));
}

Value lower_l1(Call& call) { return sum_of(call, apply_to_one<ScalarOp::Abs>(call)); }
Value lower_sum_square(Call& call) { return sum_of(call, square(call.builder, call.input(0))); }

// The remaining reductions are defined for integers too, by way of floats.
Value as_float(Builder& builder, const Value& x) { return is_float(x.type) ? x : builder.cast(x, DataType::Float32); }

Value lower_l2(Call& call) {
  Builder& builder = call.builder;
  const Value sum = sum_of(call, square(builder, as_float(builder, call.input(0))));
  return builder.cast(builder.apply(ScalarOp::Sqrt, sum), call.input(0).type);
}

Value lower_log_sum(Call& call) {
  Builder& builder = call.builder;
  return builder.cast(builder.apply(ScalarOp::Log, sum_of(call, as_float(builder, call.input(0)))), call.input(0).type);
}

Value lower_log_sum_exp(Call& call) {
  Builder& builder = call.builder;
  const Value result = log_sum_exp(builder, as_float(builder, call.input(0)), reduced_axes(call), keeps_axes(call));
  return builder.cast(result, call.input(0).type);
}

template <Reduction kReduction>
Value lower_arg_reduce(Call& call) {
  return arg_reduce(call.builder, kReduction, call.input(0), call.integer("axis", 0), keeps_axes(call),
                    call.flag("select_last_index"));
}

template <Reduction kReduction>
Value lower_cumulative(Call& call) {
  return cumulative(call.builder, kReduction, call.input(0), call.read_integer(1), call.flag("exclusive"),
                    call.flag("reverse"));
}

// A running sum of exponentials under one shift would underflow, so this scans in doubling strides instead.
Value lower_log_cum_sum_exp(Call& call) {
  Builder& builder = call.builder;
  Value sums = call.input(0);
  const int axis = normalize_axis(call.integer("axis", 0), sums.rank());
  const std::int64_t length = sums.shape()[axis];
  for (std::int64_t stride = 1; stride < length; stride *= 2) {
    const Value earlier = slice(sums, axis, 0, length - stride);
    const Value later = slice(sums, axis, stride, length - stride);
    const Value larger = maximum(builder, earlier, later);
    // Equal infinities have no difference.
    const Value gap =
        where(builder, equal(builder, earlier, later), 0, subtract(builder, minimum(builder, earlier, later), larger));
    const Value joined = add(builder, larger, log_one_plus(builder, builder.apply(ScalarOp::Exp, gap)));
    sums = builder.concat(std::array{slice(sums, axis, 0, stride), joined}, axis);
  }
  return sums;
}

// Before opset 13 these three took `axis` and all later axes as one.
Dims softmax_axes(const Call& call) {
  const int rank = call.input(0).rank();
  if (call.opset() >= 13) return {normalize_axis(call.integer("axis", -1), rank)};
  return axes_from(normalize_axis(call.integer("axis", 1), rank), rank);
}

Value lower_softmax(Call& call) { return softmax(call.builder, call.input(0), softmax_axes(call)); }
Value lower_log_softmax(Call& call) { return log_softmax(call.builder, call.input(0), softmax_axes(call)); }

Value lower_hardmax(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  if (x.count() == 0) return x;
  const Dims axes = softmax_axes(call);
  const auto first = static_cast<int>(axes.front());
  const std::int64_t outer = element_count(sizes_between(x, 0, first));
  const std::int64_t length = element_count(sizes_between(x, first, static_cast<int>(axes.back()) + 1));
  const Value rows = builder.reshape(x, {outer, length, x.count() / outer / length});
  const Value best = arg_reduce(builder, Reduction::ArgMax, rows, 1, /*keep=*/true);
  return builder.reshape(builder.cast(equal(builder, best, unsqueeze(iota(builder, length), 1)), x.type), x.shape());
}

constexpr std::string_view kReduceAttributes = "axes keepdims noop_with_empty_axes";

constexpr Operator kOperators[] = {
    {"ArgMax", {1}, "axis keepdims select_last_index", lower_arg_reduce<Reduction::ArgMax>},
    {"ArgMin", {1}, "axis keepdims select_last_index", lower_arg_reduce<Reduction::ArgMin>},
    {"CumProd", {2}, "exclusive reverse", lower_cumulative<Reduction::Product>},
    {"CumSum", {2}, "exclusive reverse", lower_cumulative<Reduction::Sum>},
    {"Hardmax", {1}, "axis", lower_hardmax},
    {"LogCumSumExp", {1}, "axis", lower_log_cum_sum_exp},
    {"LogSoftmax", {1}, "axis", lower_log_softmax},
    {"ReduceL1", {1, 2}, kReduceAttributes, lower_l1},
    {"ReduceL2", {1, 2}, kReduceAttributes, lower_l2},
    {"ReduceLogSum", {1, 2}, kReduceAttributes, lower_log_sum},
    {"ReduceLogSumExp", {1, 2}, kReduceAttributes, lower_log_sum_exp},
    {"ReduceMax", {1, 2}, kReduceAttributes, lower_reduce<Reduction::Max>},
    {"ReduceMean", {1, 2}, kReduceAttributes, lower_mean},
    {"ReduceMin", {1, 2}, kReduceAttributes, lower_reduce<Reduction::Min>},
    {"ReduceProd", {1, 2}, kReduceAttributes, lower_reduce<Reduction::Product>},
    {"ReduceSum", {1, 2}, kReduceAttributes, lower_reduce<Reduction::Sum>},
    {"ReduceSumSquare", {1, 2}, kReduceAttributes, lower_sum_square},
    {"Softmax", {1}, "axis", lower_softmax},
};

}  // namespace

Operators reduction_operators() { return kOperators; }

}  // namespace recurra::onnx
