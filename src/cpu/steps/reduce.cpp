#include "cpu/steps/reduce.hpp"

#include "cpu/expression/elementwise.hpp"
#include "cpu/platform/denormals.hpp"
#include "cpu/steps/reduce_layout.hpp"
#include "cpu/steps/scalar_fold.hpp"

namespace recurra::cpu {
namespace {

constexpr std::int64_t kTileElements = 2048;
/// Long sums go in pieces of these sizes, which bounds their rounding error too.
constexpr std::int64_t kTapsAtOnce = 256;
constexpr std::int64_t kDirectColumnsAtOnce = 8192;

/// Each task starts a tile of totals, folds everything into it, and hands it to the epilogue.
class ReduceStep final : public Step {
 public:
  ReduceStep(const Reduce& reduce, const ReduceLayout& layout, const StepRequest& request)
      : reduction_(reduce.reduction), element_(reduced_element(reduce)), keeps_columns_(layout.keeps_columns) {
    const auto first = std::span(layout.operands).first(1);
    taps_ = Grid(first, 0, layout.tap_rank).count();
    rows_ = Grid(first, layout.tap_rank, layout.row_rank).count();
    columns_ = Grid(first, layout.tap_rank + layout.row_rank, layout.column_rank()).count();
    std::optional<DirectFold> direct = find_direct_fold(reduce, layout);
    threads_ = request.options.threads_for(request.microseconds);
    choose_tile(direct.has_value());
    element_us_ = request.microseconds / static_cast<double>(std::max<std::int64_t>(rows_ * columns_ * taps_, 1));

    if (element_ != Element::F32 || finds_position(reduction_)) {
      scalar_fold_ = find_scalar_fold(reduction_, element_);
    } else {
      kind_ = direct ? direct->kind : fold_kind(reduction_);
      fold_ = find_fold(kind_, keeps_columns_);
    }
    if (direct) {
      for (Value& value : direct->sources) {
        sources_.push_back({Grid({&value, 1}, 0, layout.tap_rank), {}, value});
        if (taps_ <= kTapsAtOnce) sources_.back().tap_offsets = sources_.back().taps.all_offsets();
      }
      source_rows_ = Grid(direct->sources, layout.tap_rank, layout.row_rank);
    } else {
      prologue_ = Elementwise(reduce.prologue, layout.operands, layout.operands.size(),
                              layout.tap_rank + layout.row_rank, {element_, width_});
      const std::int64_t taps = std::clamp<std::int64_t>(kTileElements / (tile_rows_ * width_), 1, kTapsAtOnce);
      for (std::int64_t tap = 0; tap < (fold_ ? std::min(taps, taps_) : 1); ++tap) {
        tile_taps_.push_back(tap * tile_rows_ * width_);
      }
      tile_ = scratch_.reserve<std::int64_t>(std::ssize(tile_taps_) * tile_rows_ * width_);
    }
    const Element result = finds_position(reduction_) ? Element::I64 : element_;
    epilogue_ = Elementwise(reduce.epilogue, layout.ending, layout.ending.size() - 1,
                            keeps_columns_ ? layout.row_rank : 0, {result, keeps_columns_ ? width_ : tile_rows_});
    totals_ = scratch_.reserve<std::int64_t>(tile_rows_ * totals_width() + kMaxLanes);
    positions_ = scratch_.reserve<std::int64_t>(finds_position(reduction_) ? tile_rows_ : 0);
    expression_scratch_ = scratch_.reserve(std::max(prologue_.scratch_bytes(), epilogue_.scratch_bytes()));
  }

  void run(const Context& context) const override {
    const std::int64_t column_tasks = keeps_columns_ ? ceil_div(columns_, width_) : 1;
    context.for_each(ceil_div(rows_, tile_rows_) * column_tasks, threads_, [&](const Context& own, std::int64_t task) {
      const Range rows = Range::block(task / column_tasks, tile_rows_, rows_);
      run_task(own, rows, keeps_columns_ ? Range::block(task % column_tasks, width_, columns_) : Range{0, columns_});
    });
  }

  std::pair<std::string, std::string> describe() const override {
    if (scalar_fold_ != nullptr) return {"scalar", "integers and positions have no vector kernel"};
    return {keeps_columns_ ? "across" : "along",
            std::string(keeps_columns_ ? "a kept" : "a reduced") + " axis lies best in memory"};
  }

 private:
  struct Source {
    Grid taps;
    Dims tap_offsets;  ///< If they all go at once.
    Value value;
  };

  std::int64_t totals_width() const { return keeps_columns_ ? width_ : 1; }

  bool continues(Range taps, Range columns) const { return taps.first > 0 || (!keeps_columns_ && columns.first > 0); }

  void choose_tile(bool direct) {
    const std::int64_t widest = direct && !keeps_columns_ ? kDirectColumnsAtOnce : BlockCode::kCapacity;
    width_ = std::clamp<std::int64_t>(columns_, 1, widest);
    if (keeps_columns_ && threads_ > rows_)
      width_ = std::min(width_, round_up(ceil_div(columns_, threads_), kMaxLanes));
    const std::int64_t tallest = std::max<std::int64_t>(kTileElements / (direct ? totals_width() : width_), 1);
    tile_rows_ = std::min(tallest, ceil_div(rows_, threads_));
  }

  void run_task(const Context& context, Range rows, Range columns) const {
    std::byte* totals = context.scratch(totals_);
    if (scalar_fold_ != nullptr || taps_ * columns_ == 0)
      fill_identity(reduction_, element_, totals, rows.count * totals_width());
    if (finds_position(reduction_)) std::fill_n(context.scratch<std::int64_t>(positions_), rows.count, 0);
    const std::int64_t taps_at_once = sources_.empty() ? std::ssize(tile_taps_) : kTapsAtOnce;
    for (std::int64_t tap = 0; tap < taps_; tap += taps_at_once) {
      for (std::int64_t column = columns.first; column < columns.end(); column += width_) {
        const Range taps = {tap, std::min(taps_at_once, taps_ - tap)};
        const Range piece = {column, std::min(width_, columns.end() - column)};
        if (sources_.empty()) {
          fold_evaluated(context, taps, rows, piece);
        } else if (sources_.size() == 2) {
          const FlushDenormals flush;
          fold_direct(context, taps, rows, piece);
        } else {
          fold_direct(context, taps, rows, piece);
        }
        context.spend(element_us_ * static_cast<double>(taps.count * rows.count * piece.count));
      }
    }
    std::byte* result = finds_position(reduction_) ? context.scratch(positions_) : totals;
    epilogue_.run(context, context.scratch(expression_scratch_), keeps_columns_ ? rows : Range{0, 1},
                  keeps_columns_ ? columns : rows, result);
  }

  void fold_direct(const Context& context, Range taps, Range rows, Range columns) const {
    std::array<std::array<std::int64_t, kTapsAtOnce>, 2> listed;
    Fold fold = {.taps = taps.count,
                 .columns = columns.count,
                 .out_stride = totals_width(),
                 .continues = continues(taps, columns)};
    const std::array<FoldSource*, 2> sides = {&fold.a, &fold.b};
    for (std::size_t side = 0; side < sources_.size(); ++side) {
      const Source& source = sources_[side];
      if (source.tap_offsets.empty()) source.taps.list_offsets(taps.first, taps.count, listed[side].data());
      sides[side]->taps = source.tap_offsets.empty() ? listed[side].data() : source.tap_offsets.data();
      sides[side]->row_stride = source_rows_.run_stride(side) / std::int64_t{sizeof(float)};
    }
    for (std::int64_t row = rows.first; row < rows.end(); row += fold.rows) {
      std::array<const std::byte*, 2> starts = {};
      for (std::size_t side = 0; side < sources_.size(); ++side) starts[side] = context.start(sources_[side].value);
      source_rows_.advance(row, starts.data());
      for (std::size_t side = 0; side < sources_.size(); ++side) {
        const bool shared_by_columns = side == 1 && kind_ == FoldKind::Scaled;
        sides[side]->start = reinterpret_cast<const float*>(starts[side]) + (shared_by_columns ? 0 : columns.first);
      }
      fold.rows = std::min(rows.end() - row, source_rows_.rest_of_run(row));
      fold.out = context.scratch<float>(totals_) + (row - rows.first) * totals_width();
      fold_(fold);
    }
  }

  void fold_evaluated(const Context& context, Range taps, Range rows, Range columns) const {
    std::byte* tile = context.scratch(tile_);
    std::byte* scratch = context.scratch(expression_scratch_);
    if (tile_rows_ == rows_) {
      prologue_.run(context, scratch, {taps.first * rows_, taps.count * rows_}, columns, tile);
    } else {
      for (std::int64_t tap = 0; tap < taps.count; ++tap) {
        prologue_.run(context, scratch, {(taps.first + tap) * rows_ + rows.first, rows.count}, columns,
                      tile + tile_taps_[tap] * sizeof(float));
      }
    }
    if (fold_ != nullptr) {
      fold_({{reinterpret_cast<float*>(tile), width_, tile_taps_.data()},
             {},
             rows.count,
             taps.count,
             columns.count,
             context.scratch<float>(totals_),
             totals_width(),
             continues(taps, columns)});
    } else {
      scalar_fold_({tile, width_, rows.count, columns.count, taps.first * columns_ + columns.first,
                    context.scratch(totals_), context.scratch<std::int64_t>(positions_)});
    }
  }

  Reduction reduction_;
  Element element_;
  bool keeps_columns_;
  FoldKind kind_ = FoldKind::Sum;
  std::int64_t taps_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t tile_rows_ = 0;
  std::int64_t width_ = 0;
  double element_us_ = 0;
  FoldRoutine fold_ = nullptr;
  ScalarFoldRoutine scalar_fold_ = nullptr;

  // Either the fold reads the operands,
  std::vector<Source> sources_;
  Grid source_rows_;
  // or the prologue fills a tile with some taps.
  Elementwise prologue_;
  Dims tile_taps_;

  Elementwise epilogue_;
  // In each thread's scratch memory.
  std::int64_t tile_ = 0;
  std::int64_t totals_ = 0;
  std::int64_t positions_ = 0;
  std::int64_t expression_scratch_ = 0;
};

}  // namespace

std::unique_ptr<Step> make_reduce_step(const Reduce& reduce, std::span<const Value> values,
                                       const StepRequest& request) {
  return std::make_unique<ReduceStep>(reduce, ReduceLayout(reduce, values, request), request);
}

std::unique_ptr<Step> make_step(const Reduce& reduce, const StepRequest& request) {
  return make_reduce_step(reduce, joined(request.node.inputs, request.node.outputs), request);
}

}  // namespace recurra::cpu
