#include "cpu/steps/strips.hpp"

#include <optional>

#include "cpu/cost.hpp"
#include "graph/views.hpp"

namespace recurra::cpu {
namespace {

/// The two nodes for some positions, as a graph in which each value has a tensor to itself. Another strip of that
/// size then needs only other addresses.
class Strip {
 public:
  Strip(const Graph& whole, const StripPair& pair, std::int64_t positions, StepOptions options)
      : graph_{{}, {whole.nodes[pair.product], whole.nodes[pair.reduction]}} {
    Node& product = graph_.nodes[0];
    Node& reduction = graph_.nodes[1];
    const Value result = product.outputs[0];
    const std::int64_t rows = (positions - 1) * pair.row_step + pair.window_rows;
    const std::int64_t slab = result.view.strides[pair.product_axis];
    const auto adopt = [&](Value& value, std::int64_t stride) {
      Tensor tensor = whole.tensor(value);
      const bool is_result = value.tensor == result.tensor;
      if (is_result) {
        tensor.count = rows * slab;
        value.view.offset -= pair.first_row * slab;
      } else if (stride != 0) {
        tensor = {tensor.element, tensor.count, Role::Input};  // A constant that moves cannot be packed.
      }
      sources_.push_back({is_result ? kNoTensor : value.tensor, stride * std::int64_t(byte_size(tensor.element))});
      value.tensor = static_cast<TensorId>(graph_.tensors.size());
      graph_.tensors.push_back(std::move(tensor));
    };
    for (std::vector<Value>* values : {&product.inputs, &product.outputs}) {
      for (Value& value : *values) {
        const bool has_rows = &value != &product.inputs[1];
        const std::int64_t stride = has_rows ? value.view.strides[pair.product_axis] * pair.row_step : 0;
        if (has_rows) value = slice(value, pair.product_axis, pair.first_row, rows);
        adopt(value, stride);
      }
    }
    for (std::vector<Value>* values : {&reduction.inputs, &reduction.outputs}) {
      for (Value& value : *values) {
        const std::int64_t stride = value.view.strides[pair.reduction_axis];
        value = slice(value, pair.reduction_axis, 0, positions);
        adopt(value, stride);
      }
    }

    options.threads = 1;
    tensors_ = TensorTable(graph_.tensors.size());
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      const Node& node = graph_.nodes[index];
      const StepRequest request = {graph_, node, options, tensors_, node_us(graph_, node, options.precision)};
      steps_[index] = make_step(request);
      microseconds_ += request.microseconds;
    }
    scratch_.reserve(std::max(steps_[0]->thread_scratch_bytes(), steps_[1]->thread_scratch_bytes()));
    addresses_ = scratch_.reserve<std::byte*>(std::ssize(tensors_.addresses()));
    result_ = scratch_.reserve(graph_.tensor(product.outputs[0]).bytes());
  }

  const Step& product() const { return *steps_[0]; }
  const Step& reduction() const { return *steps_[1]; }
  double microseconds() const { return microseconds_; }
  std::int64_t scratch_bytes() const { return scratch_.bytes(); }

  void run(const Context& context, std::int64_t first_position) const {
    auto** addresses = context.scratch<std::byte*>(addresses_);
    std::ranges::copy(tensors_.addresses(), addresses);
    for (std::size_t index = 0; index < sources_.size(); ++index) {
      const auto [tensor, stride] = sources_[index];
      addresses[index] =
          tensor == kNoTensor ? context.scratch(result_) : context.tensor(tensor) + first_position * stride;
    }
    RunState state = {.tensors = addresses, .thread_scratch = context.scratch(0)};
    for (const std::unique_ptr<Step>& step : steps_) step->run({state, context.thread});
    context.spend(microseconds_);
  }

 private:
  struct Source {
    TensorId tensor;      ///< In the whole graph, or none for the product's result.
    std::int64_t stride;  ///< In bytes, from one position to the next.
  };

  Graph graph_;
  std::vector<Source> sources_;
  TensorTable tensors_{0};
  std::array<std::unique_ptr<Step>, 2> steps_;
  double microseconds_ = 0;
  // In each thread's scratch memory.
  ScratchLayout scratch_;
  std::int64_t addresses_ = 0;
  std::int64_t result_ = 0;
};

class StripsStep final : public Step {
 public:
  StripsStep(const Graph& graph, const StripPair& pair, const StepOptions& options)
      : total_(graph.nodes[pair.reduction].outputs[0].shape()[pair.reduction_axis]),
        positions_(std::min(pair.positions, total_)),
        full_(graph, pair, positions_, options) {
    if (total_ % positions_ != 0) last_.emplace(graph, pair, total_ % positions_, options);
    threads_ = options.threads_for(full_.microseconds() * static_cast<double>(ceil_div(total_, positions_)));
    scratch_.reserve(std::max(full_.scratch_bytes(), last_ ? last_->scratch_bytes() : 0));
  }

  void run(const Context& context) const override {
    context.for_each(ceil_div(total_, positions_), threads_, [&](const Context& own, std::int64_t strip) {
      const Range range = Range::block(strip, positions_, total_);
      (last_ && range.count < positions_ ? *last_ : full_).run(own, range.first);
    });
  }

  std::pair<std::string, std::string> describe() const override {
    auto [kernel, reason] = full_.reduction().describe();
    return {kernel, reason + "; takes turns on strips with the product that it reads"};
  }
  const Step& product() const { return full_.product(); }

 private:
  std::int64_t total_;
  std::int64_t positions_;
  Strip full_;
  std::optional<Strip> last_;
};

/// Keeps the product's place among the launches.
class DeferredStep final : public Step {
 public:
  explicit DeferredStep(const Step& product) : product_(product) {}

  void run(const Context& /*context*/) const override {}
  std::pair<std::string, std::string> describe() const override {
    auto [kernel, reason] = product_.describe();
    return {kernel, reason + "; runs in strips, within the reduction that reads it"};
  }
  bool has_packed(std::size_t input) const override { return product_.has_packed(input); }

 private:
  const Step& product_;
};

}  // namespace

std::pair<std::unique_ptr<Step>, std::unique_ptr<Step>> make_strip_steps(const Graph& graph, const StripPair& pair,
                                                                         const StepOptions& options) {
  auto strips = std::make_unique<StripsStep>(graph, pair, options);
  auto deferred = std::make_unique<DeferredStep>(strips->product());
  return {std::move(deferred), std::move(strips)};
}

}  // namespace recurra::cpu
