#include "cpu/product/paired_windows.hpp"

#include <cmath>

#include "cpu/expression/elementwise.hpp"
#include "cpu/platform/denormals.hpp"
#include "cpu/product/packed_weights.hpp"
#include "graph/views.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kTaskPairs = 8 * kTileRows;

/// With inputs x0 to x3, part p is the product of (x[first] op x[second]) and a mix of the taps. The first window's
/// result is part 0 + (part 1 + part 2), and the second's is part 3 + (part 1 - part 2).
struct InputMix {
  int first;
  ScalarOp op;
  int second;
};
constexpr std::array<InputMix, 4> kInputMixes = {
    {{0, ScalarOp::Sub, 2}, {1, ScalarOp::Add, 2}, {2, ScalarOp::Sub, 1}, {3, ScalarOp::Sub, 1}}};
constexpr std::array<TapMix, 4> kTapMixes = {{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};

/// Such weights may stand for integers, whose products must stay exact.
bool are_whole_numbers(const Constant& weights) {
  return std::all_of(weights.as<float>(), weights.as<float>() + weights.count(),
                     [](float weight) { return weight == std::trunc(weight); });
}

class PairedWindowsStep final : public Step {
 public:
  PairedWindowsStep(const MatMul& product, const ProductLayout& layout, SlidingAxes axes,
                    std::unique_ptr<Step> unpaired, const StepRequest& request)
      : weights_(pack_mixed_taps(layout, axes.tap, kTapMixes, request)),
        unpaired_(std::move(unpaired)),
        depth_(layout.depth() / 3),
        columns_(layout.columns()),
        width_(round_up(columns_, product_kernels().lanes)),
        vectors_(width_ / product_kernels().lanes),
        input_rows_(multiples(kTaskPairs, depth_)),
        input_depths_(multiples(depth_, 1)) {
    const int row_rank = layout.first_column_axis();
    std::array<Value, 4> inputs;
    for (int window = 0; window < 2; ++window) {
      const ProductLayout half = layout.sliced(axes.position, window, layout.a.shape()[axes.position] / 2, 2);
      pairs_ = half.rows();
      const Dims order = joined(axis_range(0, row_rank), axis_range(layout.first_depth_axis(), layout.depth_rank - 1));
      for (int tap = 0; tap < 3; ++tap)
        inputs[window + tap] = with_axes(std::array{select(half.a, axes.tap, tap)}, order)[0];
      epilogues_[window] =
          Elementwise(product.epilogue, half.ending, half.ending.size() - 1, row_rank, {Element::F32, width_});
    }
    for (std::size_t part = 0; part < kInputMixes.size(); ++part) {
      const InputMix& mix = kInputMixes[part];
      mixers_[part] = Elementwise(binary_expression(mix.op), std::array{inputs[mix.first], inputs[mix.second]}, 2,
                                  row_rank, {Element::F32, depth_});
    }
    threads_ = request.options.threads_for(request.microseconds);
    batch_tasks_ = ceil_div(pairs_, kTaskPairs);
    tasks_ = layout.batches() * batch_tasks_;
    task_us_ = request.microseconds / static_cast<double>(tasks_);

    scratch_.reserve(unpaired_ ? unpaired_->thread_scratch_bytes() : 0);
    expression_scratch_ = scratch_.reserve(
        std::max({mixers_[0].scratch_bytes(), epilogues_[0].scratch_bytes(), epilogues_[1].scratch_bytes()}));
    inputs_ = scratch_.reserve<float>(kTaskPairs * depth_);
    for (std::int64_t& tile : tiles_) tile = scratch_.reserve<float>(kTaskPairs * width_);
  }

  void run(const Context& context) const override {
    context.for_each(tasks_, threads_, [&](const Context& own, std::int64_t task) {
      const std::int64_t batch = task / batch_tasks_;
      Range pairs = Range::block(task % batch_tasks_, kTaskPairs, pairs_);
      pairs.first += batch * pairs_;
      run_pairs(own, batch, pairs);
      own.spend(task_us_);
    });
    if (unpaired_) unpaired_->run(context);
  }

  std::pair<std::string, std::string> describe() const override {
    return {"paired_windows", "neighbouring windows of three taps share a third of their products"};
  }

 private:
  void run_pairs(const Context& context, std::int64_t batch, Range pairs) const {
    std::byte* scratch = context.scratch(expression_scratch_);
    const auto multiply = [&](std::size_t part, std::size_t tile, bool adds) {
      const FlushDenormals flush;
      mixers_[part].run(context, scratch, pairs, {0, depth_}, context.scratch(inputs_));
      auto* out = context.scratch<float>(tiles_[tile]);
      Product product = {.a = {context.scratch<float>(inputs_), input_rows_.data(), input_depths_.data()},
                         .rows = pairs.count,
                         .vectors = vectors_,
                         .addend = adds ? out : nullptr,
                         .addend_stride = width_,
                         .out = out,
                         .out_stride = width_};
      (*weights_)[batch * kTapMixes.size() + part].multiply(product, 0);
    };
    multiply(1, 1, false);
    multiply(2, 2, false);
    const auto place = [&](std::size_t tile) { return Place{0, tiles_[tile], 0, sizeof(float)}; };
    std::byte* base = context.scratch(0);
    add_({place(0), place(1), place(2)}, &base, 1, pairs.count * width_);
    subtract_({place(1), place(1), place(2)}, &base, 1, pairs.count * width_);
    for (std::size_t window = 0; window < 2; ++window) {
      multiply(3 * window, window, true);
      epilogues_[window].run(context, scratch, pairs, {0, columns_}, context.scratch(tiles_[window]));
    }
  }

  Routine add_ = elementwise_kernels().find(ScalarOp::Add, Element::F32, Element::F32);
  Routine subtract_ = elementwise_kernels().find(ScalarOp::Sub, Element::F32, Element::F32);
  std::shared_ptr<const PackedWeights> weights_;
  std::unique_ptr<Step> unpaired_;
  std::int64_t depth_;  ///< Of each part.
  std::int64_t columns_;
  std::int64_t width_;
  std::int64_t vectors_;
  Dims input_rows_;
  Dims input_depths_;
  std::int64_t pairs_ = 0;  ///< In each batch.
  std::int64_t batch_tasks_ = 0;
  std::int64_t tasks_ = 0;
  double task_us_ = 0;
  std::array<Elementwise, 4> mixers_;
  std::array<Elementwise, 2> epilogues_;
  // In each thread's scratch memory.
  std::int64_t expression_scratch_ = 0;
  std::int64_t inputs_ = 0;
  std::array<std::int64_t, 3> tiles_ = {};
};

}  // namespace

std::optional<SlidingAxes> find_sliding_axes(const ProductLayout& layout, const StepRequest& request) {
  // With fewer columns or less depth, mixing the inputs and results takes the time that is saved.
  if (!layout.constant_b || layout.columns() < 32 || layout.depth() < 96 || layout.rows() < 2 * kTaskPairs) return {};
  const View& a = layout.a.view;
  std::optional<SlidingAxes> best;
  for (int tap = layout.first_depth_axis(); tap + 1 < a.rank(); ++tap) {
    for (int position = layout.first_row_axis(); position < layout.first_column_axis(); ++position) {
      const bool slides = a.shape[tap] == 3 && a.strides[tap] != 0 && a.strides[tap] == a.strides[position];
      if (slides && a.shape[position] > (best ? a.shape[best->position] : 3)) best = {position, tap};
    }
  }
  return best && a.strides.back() == 1 && !are_whole_numbers(*request.graph.tensor(layout.b).constant) ? best
                                                                                                       : std::nullopt;
}

std::unique_ptr<Step> make_paired_windows(const MatMul& product, const ProductLayout& layout, SlidingAxes axes,
                                          std::unique_ptr<Step> unpaired, const StepRequest& request) {
  return std::make_unique<PairedWindowsStep>(product, layout, axes, std::move(unpaired), request);
}

}  // namespace recurra::cpu
