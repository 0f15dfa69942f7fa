#include "cpu/expression/elementwise.hpp"
#include "cpu/platform/denormals.hpp"
#include "cpu/product/packed_weights.hpp"
#include "cpu/product/paired_windows.hpp"
#include "cpu/product/product_layout.hpp"
#include "cpu/steps/reduce.hpp"
#include "graph/text.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kFloatSize = sizeof(float);

/// A value that the kernel can address by itself: its rows are evenly spaced, and its columns adjacent.
struct PlainMatrix {
  Value value;
  std::int64_t row_stride;

  static std::optional<PlainMatrix> of(const Value& value, int row_rank) {
    const Grid rows({&value, 1}, 0, row_rank);
    const Grid columns({&value, 1}, row_rank, value.rank() - row_rank);
    if (value.element() != Element::F32 || rows.run_length() != rows.count() ||
        columns.run_length() != columns.count() || columns.run_stride(0) != kFloatSize) {
      return {};
    }
    return PlainMatrix{value, rows.run_stride(0) / kFloatSize};
  }
  float* at(const Context& context, std::int64_t row, std::int64_t column) const {
    return context.start<float>(value) + row * row_stride + column;
  }
};

/// Each task multiplies a tile of the output, and finishes it while it is in the cache.
class MatMulStep final : public Step {
 public:
  MatMulStep(const MatMul& product, const ProductLayout& layout, const StepRequest& request)
      : b_input_(layout.b_input),
        a_(layout.a),
        a_rows_({&a_, 1}, 0, layout.first_column_axis()),
        a_depths_(Grid({&a_, 1}, layout.first_depth_axis(), layout.depth_rank).all_offsets()),
        rows_(layout.rows()),
        columns_(layout.columns()) {
    threads_ = request.options.threads_for(request.microseconds);
    choose_tile(layout);
    task_us_ = request.microseconds / static_cast<double>(tasks_);
    if (layout.constant_b) {
      weights_ = pack_weights(layout, request);
    } else {
      const Dims axes =
          joined(joined(axis_range(0, layout.batch_rank), axis_range(layout.first_depth_axis(), layout.depth_rank)),
                 axis_range(layout.first_column_axis(), layout.column_rank));
      b_packer_ = Elementwise(identity_expression(Element::F32), with_axes({&layout.b, 1}, axes), 1,
                              layout.batch_rank + layout.depth_rank, {Element::F32, tile_width_});
      b_tile_ = scratch_.reserve<float>(layout.depth() * tile_width_);
    }
    plan_ending(product.epilogue, layout);
    if (a_rows_.count() <= tile_rows_) all_a_rows_ = a_rows_.all_offsets();
    a_row_list_ = scratch_.reserve<std::int64_t>(tile_rows_);
    tile_ = scratch_.reserve<float>(direct_output_ ? 0 : tile_rows_ * tile_width_);
    expression_scratch_ = scratch_.reserve(epilogue_.scratch_bytes());
  }

  void run(const Context& context) const override {
    if (tasks_ == 1) return run_tile(context, 0, {0, rows_}, {0, columns_});
    context.for_each(tasks_, threads_, [&](const Context& own, std::int64_t task) {
      const std::int64_t strip = task / column_tasks_;
      run_tile(own, strip / row_tasks_, Range::block(strip % row_tasks_, tile_rows_, rows_),
               Range::block(task % column_tasks_, tile_width_, columns_));
    });
  }

  std::pair<std::string, std::string> describe() const override {
    if (!weights_) return {"tiles", "neither operand is constant"};
    return {"tiles", text("weights are packed as {}", weights_->front().format_name())};
  }

  bool has_packed(std::size_t input) const override { return weights_ && input == b_input_; }

 private:
  void choose_tile(const ProductLayout& layout) {
    constexpr std::int64_t kCachedInputs = 48 * 1024;
    constexpr std::int64_t kTileElements = 4096;
    const std::int64_t unit = 8 * kernels_.lanes;  // The widest tile of the kernel.
    const std::int64_t padded_columns = round_up(columns_, kernels_.lanes);
    const std::int64_t wanted_tasks = threads_ == 1 ? 1 : ceil_div(4 * std::int64_t{threads_}, layout.batches());

    const std::int64_t tallest =
        std::clamp(std::min(kCachedInputs / layout.depth(), std::max<std::int64_t>(kTileElements / padded_columns, 96)),
                   16 * kTileRows, 64 * kTileRows);
    row_tasks_ = ceil_div(rows_, tallest);
    if (row_tasks_ * ceil_div(columns_, unit) < wanted_tasks) {
      row_tasks_ = std::min(ceil_div(wanted_tasks, ceil_div(columns_, unit)), ceil_div(rows_, 2 * kTileRows));
    }
    tile_rows_ = std::min(rows_, round_up(ceil_div(rows_, row_tasks_), kTileRows));
    row_tasks_ = ceil_div(rows_, tile_rows_);

    const std::int64_t widest = layout.constant_b ? std::max(kTileElements / tile_rows_, unit) : unit;
    column_tasks_ = std::max(ceil_div(columns_, widest), ceil_div(wanted_tasks, row_tasks_));
    tile_width_ = std::min(padded_columns, round_up(ceil_div(columns_, column_tasks_), unit));
    column_tasks_ = ceil_div(columns_, tile_width_);
    tasks_ = layout.batches() * row_tasks_ * column_tasks_;
  }

  /// The kernel adds a bias and writes the output itself where it can do so in whole vectors.
  void plan_ending(const Expression& epilogue, const ProductLayout& layout) {
    const int row_rank = layout.first_column_axis();
    const bool whole_vectors = columns_ % kernels_.lanes == 0;
    const std::optional<Addend> addend = whole_vectors ? split_addend(epilogue) : std::nullopt;
    if (addend) addend_ = PlainMatrix::of(layout.ending[addend->operand], row_rank);
    const Expression& rest = addend_ ? addend->rest : epilogue;
    if (whole_vectors && rest.empty()) direct_output_ = PlainMatrix::of(layout.ending.back(), row_rank);
    if (!direct_output_) {
      epilogue_ = Elementwise(rest, layout.ending, layout.ending.size() - 1, row_rank, {Element::F32, tile_width_});
    }
  }

  void run_tile(const Context& context, std::int64_t batch, Range rows, Range columns) const {
    rows.first += batch * rows_;
    const std::int64_t* a_rows = all_a_rows_.data();
    if (all_a_rows_.empty()) {
      a_rows_.list_offsets(rows.first, rows.count, context.scratch<std::int64_t>(a_row_list_));
      a_rows = context.scratch<std::int64_t>(a_row_list_);
    } else {
      a_rows += rows.first;
    }
    Product product = {.a = {context.start<float>(a_), a_rows, a_depths_.data()},
                       .rows = rows.count,
                       .depth = std::ssize(a_depths_),
                       .vectors = ceil_div(columns.count, kernels_.lanes),
                       .out = context.scratch<float>(tile_),
                       .out_stride = tile_width_};
    if (addend_) {
      product.addend = addend_->at(context, rows.first, columns.first);
      product.addend_stride = addend_->row_stride;
    }
    if (direct_output_) {
      product.out = direct_output_->at(context, rows.first, columns.first);
      product.out_stride = direct_output_->row_stride;
    }
    multiply(context, product, batch, columns);
    if (!direct_output_) epilogue_.run(context, context.scratch(expression_scratch_), rows, columns, product.out);
    context.spend(task_us_);
  }

  void multiply(const Context& context, Product& product, std::int64_t batch, Range columns) const {
    const FlushDenormals flush;
    if (weights_) return (*weights_)[batch].multiply(product, columns.first / kernels_.lanes);
    b_packer_.run(context, nullptr, {batch * product.depth, product.depth}, columns, context.scratch(b_tile_));
    product.b = {context.scratch(b_tile_), 2 * kernels_.lanes * kFloatSize, tile_width_ * kFloatSize};
    kernels_.multiply[static_cast<std::size_t>(WeightFormat::Float)](product);
  }

  const ProductKernels& kernels_ = product_kernels();
  std::size_t b_input_;
  Value a_;
  Grid a_rows_;      ///< Through all batches.
  Dims all_a_rows_;  ///< Their offsets, if they are few.
  Dims a_depths_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t tile_rows_ = 0;
  std::int64_t tile_width_ = 0;
  std::int64_t row_tasks_ = 0;
  std::int64_t column_tasks_ = 0;
  std::int64_t tasks_ = 0;
  double task_us_ = 0;
  std::shared_ptr<const PackedWeights> weights_;
  Elementwise b_packer_;
  std::optional<PlainMatrix> addend_;
  std::optional<PlainMatrix> direct_output_;
  Elementwise epilogue_;
  // In each thread's scratch memory.
  std::int64_t a_row_list_ = 0;
  std::int64_t b_tile_ = 0;
  std::int64_t tile_ = 0;
  std::int64_t expression_scratch_ = 0;
};

}  // namespace

std::unique_ptr<Step> make_step(const MatMul& product, const StepRequest& request) {
  const ProductLayout layout(product, request);
  if (const std::optional<SlidingAxes> axes = find_sliding_axes(layout, request)) {
    std::unique_ptr<Step> unpaired;
    if (const std::int64_t positions = layout.a.shape()[axes->position]; positions % 2 == 1) {
      const StepRequest last = {request.graph, request.node, request.options, request.tensors,
                                request.microseconds / static_cast<double>(positions)};
      unpaired = std::make_unique<MatMulStep>(product, layout.sliced(axes->position, positions - 1, 1), last);
    }
    return make_paired_windows(product, layout, *axes, std::move(unpaired), request);
  }
  if (!layout.suits_reduction()) return std::make_unique<MatMulStep>(product, layout, request);
  return make_reduce_step({Reduction::Sum, layout.depth_rank, 2, binary_expression(ScalarOp::Mul), product.epilogue},
                          joined({layout.a, layout.b}, layout.ending), request);
}

}  // namespace recurra::cpu
