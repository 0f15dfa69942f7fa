#include "graph/operations/indexing.hpp"
#include "import/onnx/operators/lowering.hpp"

namespace recurra::onnx {
namespace {

// `scores` is [batch, classes, places...]. The targets and the classes' weights are inputs 1 and 2.
Value negative_log_likelihood(const Call& call, const Value& scores) {
  Builder& builder = call.builder;
  Value targets = builder.cast(call.input(1), DataType::Int64);
  Value is_ignored = filled(builder, DataType::Bool, targets.shape(), 0);
  if (call.has("ignore_index"))
    is_ignored = equal(builder, targets, select(builder.integers({call.integer("ignore_index")}), 0, 0));
  targets = where(builder, is_ignored, 0, targets);
  Value weights =
      call.item(2).empty() ? builder.scalar(scores.type, 1) : take(builder, call.input_of_rank(2, 1), targets, 0);
  weights = where(builder, is_ignored, 0, weights);
  const Value chosen = select(gather_elements(builder, scores, unsqueeze(targets, 1), 1), 1, 0);
  Value losses = multiply(builder, builder.apply(ScalarOp::Neg, where(builder, is_ignored, 0, chosen)), weights);

  const std::string_view reduction = call.word("reduction", "mean");
  if (reduction == "none") return losses;
  const auto total = [&](const Value& terms) { return builder.reduce(Reduction::Sum, terms, all_axes(terms.rank())); };
  return reduction == "sum" ? total(losses) : divide(builder, total(losses), total(weights));
}

Value lower_negative_log_likelihood(Call& call) {
  return negative_log_likelihood(call, call.input_of_least_rank(0, 2));
}

Items lower_cross_entropy(Call& call) {
  const Value log_probabilities = log_softmax(call.builder, call.input_of_least_rank(0, 2), {1});
  return {negative_log_likelihood(call, log_probabilities), log_probabilities};
}

constexpr Operator kOperators[] = {
    {"NegativeLogLikelihoodLoss", {2, 3}, "ignore_index reduction=none|sum|mean", lower_negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", {2, 3, 2}, "ignore_index reduction=none|sum|mean", lower_cross_entropy},
};

}  // namespace

Operators loss_operators() { return kOperators; }

}  // namespace recurra::onnx
