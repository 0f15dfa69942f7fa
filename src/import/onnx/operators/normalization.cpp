#include "graph/operations/normalization.hpp"

#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

double epsilon_of(const Call& call) { return call.number("epsilon", 1e-5F); }

// An input with one value for each channel, ready to broadcast. Old BatchNormalization may have one for each place too.
Value per_channel(const Call& call, int index, DataType type) {
  const Value value = call.builder.cast(call.input(index), type);
  return value.rank() > 1 ? value : along_axis(call.builder, value, 1, call.input(0).rank());
}

Dims trailing_axes(const Call& call) {
  const int rank = call.input(0).rank();
  return axes_from(normalize_axis(call.integer("axis", -1), rank), rank);
}

// The statistics fold into one scale and one shift, which are constants.
Value lower_batch_normalization(Call& call) {
  Builder& builder = call.builder;
  const Value x = builder.cast(call.input_of_least_rank(0, 2), DataType::Float32);
  const auto parameter = [&](int index) { return per_channel(call, index, x.type); };
  const Value scale =
      divide(builder, parameter(1), builder.apply(ScalarOp::Sqrt, add(builder, parameter(4), epsilon_of(call))));
  const Value shift = subtract(builder, parameter(2), multiply(builder, parameter(3), scale));
  return builder.cast(scale_and_shift(builder, x, scale, shift), call.input(0).type);
}

Value lower_instance_normalization(Call& call) {
  const Value& x = call.input_of_least_rank(0, 2);
  const Value normal = normalize(call.builder, x, axes_from(2, x.rank()), epsilon_of(call)).value;
  return scale_and_shift(call.builder, normal, per_channel(call, 1, x.type), per_channel(call, 2, x.type));
}

Value lower_group_normalization(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input_of_least_rank(0, 2);
  const std::int64_t groups = call.positive("num_groups");
  const Value grouped = split_axis(x, 1, {groups, x.shape()[1] / groups});
  // Opset 18 has a scale and a bias for each group, and opset 21 for each channel.
  const auto parameter = [&](int index) {
    Dims shape(grouped.rank(), 1);
    shape[1] = groups;
    shape[2] = call.input(index).count() / groups;
    return builder.reshape(call.input(index), shape);
  };
  const Value normal = normalize(builder, grouped, axes_from(2, grouped.rank()), epsilon_of(call)).value;
  return builder.reshape(scale_and_shift(builder, normal, parameter(1), parameter(2)), x.shape());
}

Items lower_layer_normalization(Call& call) {
  Builder& builder = call.builder;
  const Normalized normal = normalize(builder, call.input(0), trailing_axes(call), epsilon_of(call));
  const DataType statistics = call.type("stash_type", DataType::Float32);
  return {scale_and_shift(builder, normal.value, call.input(1), call.optional_input(2)),
          builder.cast(normal.mean, statistics), builder.cast(normal.inverse_deviation, statistics)};
}

Value lower_rms_normalization(Call& call) {
  Builder& builder = call.builder;
  const Value normal = rms_normalize(builder, call.input(0), trailing_axes(call), epsilon_of(call));
  return multiply(builder, builder.cast(normal, call.input(1).type), call.input(1));
}

// Unlike the others, this adds epsilon to the deviation.
Value lower_mean_variance_normalization(Call& call) {
  Builder& builder = call.builder;
  const Dims axes = call.integers("axes", {0, 2, 3});
  const Value x = builder.cast(call.input(0), DataType::Float32);
  const Value centred = subtract(builder, x, mean(builder, x, axes, /*keep=*/true));
  const Value deviation = builder.apply(ScalarOp::Sqrt, mean(builder, square(builder, centred), axes, /*keep=*/true));
  return builder.cast(divide(builder, centred, add(builder, deviation, call.number("epsilon", 1e-9F))),
                      call.input(0).type);
}

Value lower_lp_normalization(Call& call) {
  Builder& builder = call.builder;
  const Value& x = call.input(0);
  const Value size =
      norm(builder, x, {call.integer("axis", -1)}, /*keep=*/true, static_cast<double>(call.integer("p", 2)));
  return where(builder, equal(builder, size, 0), 0, divide(builder, x, size));
}

Value lower_local_response_normalization(Call& call) {
  const std::int64_t size = call.positive("size");
  return local_response_normalize(call.builder, call.input_of_least_rank(0, 2), 1, (size - 1) / 2, size / 2,
                                  call.number("bias", 1), call.number("alpha", 1e-4F) / static_cast<double>(size),
                                  call.number("beta", 0.75F));
}

constexpr Operator kOperators[] = {
    {"BatchNormalization", {5}, "epsilon momentum=unused spatial training_mode=0 is_test=1", lower_batch_normalization},
    // Statistics are always gathered in fp32.
    {"GroupNormalization", {3}, "epsilon num_groups stash_type=unused", lower_group_normalization},
    {"InstanceNormalization", {3}, "epsilon", lower_instance_normalization},
    {"LRN", {1}, "alpha beta bias size", lower_local_response_normalization},
    {"LayerNormalization", {2, 3, 3}, "axis epsilon stash_type=type", lower_layer_normalization},
    {"LpNormalization", {1}, "axis p=1|2", lower_lp_normalization},
    {"MeanVarianceNormalization", {1}, "axes epsilon", lower_mean_variance_normalization},
    {"RMSNormalization", {2}, "axis epsilon stash_type=unused", lower_rms_normalization},
};

}  // namespace

Operators normalization_operators() { return kOperators; }

}  // namespace recurra::onnx
