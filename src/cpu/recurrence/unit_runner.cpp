#include <optional>

#include "cpu/cost.hpp"
#include "cpu/grid.hpp"
#include "cpu/platform/denormals.hpp"
#include "cpu/recurrence/cell_runner.hpp"
#include "cpu/recurrence/packed_cell.hpp"
#include "graph/text.hpp"

namespace recurra::cpu {
namespace {

const float* data_or_null(const std::vector<float>& values, std::int64_t offset) {
  return values.empty() ? nullptr : values.data() + offset;
}

/// Enough rows to pay for reading the input weights, which takes more when they come from memory.
std::int64_t choose_chunk_steps(const Cell& cell, const CellPlan& plan) {
  const bool large = std::ssize(cell.gates) * cell.hidden_size * cell.input_size > std::int64_t{1} << 20;
  const std::int64_t steps = std::max<std::int64_t>(plan.steps, 1);
  const std::int64_t longest = std::clamp<std::int64_t>((large ? 192 : 48) / plan.tile_rows, 1, steps);
  return ceil_div(steps, ceil_div(steps, longest));
}

/// A phase's product, by the method that it was packed for.
class PhaseProduct {
 public:
  PhaseProduct(const CellPhase& phase, std::int64_t most_rows) : weights_(*phase.weights) {
    if (phase.crossed) crossed_.emplace(weights_, *phase.crossed, most_rows);
  }

  std::int64_t scratch_bytes() const { return crossed_ ? crossed_->scratch_bytes() : 0; }
  void prepare(const LeftMatrix& a, std::int64_t rows, std::byte* scratch) const {
    if (crossed_) crossed_->prepare(a, rows, scratch);
  }
  void multiply(Product& product, std::int64_t first_vector, const std::byte* scratch) const {
    crossed_ ? crossed_->multiply(product, first_vector, scratch) : weights_.multiply(product, first_vector);
  }

 private:
  const PackedMatrix& weights_;
  std::optional<CrossedProduct> crossed_;
};

/// Multiplies the inputs of a chunk of steps at once, then runs those steps.
class UnitRunner final : public CellRunner {
 public:
  UnitRunner(const Cell& cell, const CellPlan& plan, const StepOptions& options);

  void run(const Context& context, const CellTask& task) const override;
  std::pair<std::string, std::string> describe() const override {
    const CellPhase& step = cell_->phases[0];
    const char* crossed = step.crossed           ? "; products are crossed"
                          : cell_->input.crossed ? "; the input's product is crossed"
                                                 : "";
    return {"units", text("weights are packed as {}{}", step.weights->format_name(), crossed)};
  }

 private:
  /// The rows that run one step, and where their data is.
  struct StepData {
    std::int64_t rows;
    float* input_sums;
    const float* previous;
    float* between;  ///< What the first of two phases gives.
    float* h;
    float* c;
    std::byte* prepared;
    bool backwards;
    bool outgrows_fixed_point;
  };

  void load_state(const CellTask& task) const;
  void multiply_inputs(const Context& context, const CellTask& task, Range steps, bool backwards) const;
  void run_steps(const Context& context, const CellTask& task, Range steps) const;
  void run_phase(const Context& context, const StepData& step, std::size_t phase, Range vectors) const;
  bool outgrows_fixed_point(const StepData& step) const;
  LeftMatrix state_for(const StepData& step, std::size_t phase) const {
    return {phase == 0 ? step.previous : step.between, state_rows_.data(), state_depths_.data()};
  }
  void store_outputs(const CellTask& task, Range steps) const;

  const Cell& source_;
  CellPlan plan_;
  std::int64_t chunk_steps_;
  std::shared_ptr<const PackedCell> cell_;
  PhaseProduct input_product_;
  std::vector<PhaseProduct> step_products_;
  bool has_fixed_point_ = false;
  std::int64_t state_stride_ = 0;
  std::int64_t sums_stride_ = 0;
  std::int64_t task_vectors_ = 0;  ///< Of units, in one task of a step.
  int input_threads_ = 1;
  int step_threads_ = 1;
  double row_step_us_ = 0;
  Dims x_depths_;
  Dims state_depths_;
  Dims state_rows_;

  // In the workspace.
  std::int64_t x_rows_ = 0;
  std::int64_t input_sums_ = 0;
  std::int64_t history_ = 0;  ///< h before the chunk, and after each of its steps.
  std::int64_t between_ = 0;
  std::int64_t c_ = 0;
  std::int64_t prepared_ = 0;  ///< The scratch memory of whichever product is running.
};

UnitRunner::UnitRunner(const Cell& cell, const CellPlan& plan, const StepOptions& options)
    : source_(cell),
      plan_(plan),
      chunk_steps_(choose_chunk_steps(cell, plan)),
      // Rows that are not dense cannot be crossed, so they are packed for as if there were one.
      cell_(pack_cell(cell, {plan.x_unit_stride == 1 ? chunk_steps_ * plan.tile_rows : 1, plan.tile_rows}, options)),
      input_product_(cell_->input, chunk_steps_ * plan.tile_rows) {
  std::int64_t prepared_bytes = input_product_.scratch_bytes();
  for (const CellPhase& phase : cell_->phases) {
    prepared_bytes = std::max(prepared_bytes, step_products_.emplace_back(phase, plan.tile_rows).scratch_bytes());
    has_fixed_point_ = has_fixed_point_ || phase.weights->format() == WeightFormat::Fixed24;
  }
  prepared_ = workspace_.reserve(prepared_bytes);
  const std::int64_t chunk_rows = chunk_steps_ * plan.tile_rows;

  const CellCost cost = cell_cost(cell, plan.tile_rows, chunk_steps_, options.precision);
  input_threads_ = std::min(plan.threads, options.threads_for(cost.input_us, plan.steps > 1 ? 4 : 15));
  step_threads_ = std::min(plan.threads, options.threads_for(cost.step_us, plan.steps > 1 ? kLeastStepShareUs : 15));
  row_step_us_ =
      (cost.input_us / static_cast<double>(chunk_steps_) + cost.step_us) / static_cast<double>(plan.tile_rows);

  const std::int64_t widest = std::max(cell_->units, cell_->outputs);
  const std::int64_t vectors = ceil_div(widest, cell_->lanes);
  constexpr std::int64_t kCachedSums = 4096;
  const std::int64_t cached_vectors = kCachedSums / (plan.tile_rows * cell_->input.gates * cell_->lanes);
  const std::int64_t tasks = round_up(ceil_div(vectors, std::max<std::int64_t>(cached_vectors, 2)), step_threads_);
  task_vectors_ = round_up(cell.has_norm() ? vectors : ceil_div(vectors, tasks), 2);
  scratch_bytes_ = plan.tile_rows * task_vectors_ * cell_->input.gates * cell_->lanes * std::int64_t{sizeof(float)};

  state_stride_ = padded_stride(widest);
  sums_stride_ = padded_stride(cell_->input_sums());
  x_depths_ = multiples(cell.input_size, plan.x_unit_stride);
  state_depths_ = multiples(widest, 1);
  state_rows_ = multiples(plan.tile_rows, state_stride_);
  x_rows_ = workspace_.reserve<std::int64_t>(chunk_rows);
  input_sums_ = workspace_.reserve<float>(chunk_rows * sums_stride_);
  history_ = workspace_.reserve<float>((chunk_rows + plan.tile_rows) * state_stride_);
  between_ = workspace_.reserve<float>(cell_->phases.size() > 1 ? plan.tile_rows * state_stride_ : 0);
  c_ = workspace_.reserve<float>(plan.tile_rows * state_stride_);
}

void UnitRunner::run(const Context& context, const CellTask& task) const {
  load_state(task);
  const std::int64_t length = task.rows[0].length;
  for (std::int64_t chunk = 0; chunk * chunk_steps_ < length; ++chunk) {
    const Range steps = Range::block(chunk, chunk_steps_, length);
    multiply_inputs(context, task, steps, chunk % 2 == 1);
    run_steps(context, task, steps);
    store_outputs(task, steps);
  }
}

void UnitRunner::load_state(const CellTask& task) const {
  const bool has_c = cell_->input.gates == 4;
  for (std::int64_t row = 0; row < task.row_count; ++row) {
    copy_units(task.at(task.initial_h, row), {task.in_workspace(history_) + row * state_stride_}, cell_->outputs);
    if (has_c) copy_units(task.at(task.initial_c, row), {task.in_workspace(c_) + row * state_stride_}, cell_->units);
  }
}

void UnitRunner::multiply_inputs(const Context& context, const CellTask& task, Range steps, bool backwards) const {
  auto* x_rows = task.in_workspace<std::int64_t>(x_rows_);
  std::int64_t count = 0;
  for (std::int64_t step = steps.first, rows = task.row_count; step < steps.end(); ++step) {
    rows = task.running_rows(step, rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      x_rows[count++] = task.offset(task.x, row, task.time(row, step));
    }
  }
  const CellPhase& input = cell_->input;
  const std::int64_t vectors = input.vectors * input.gates;
  const std::int64_t share =
      input_threads_ == 1 ? vectors : round_up(ceil_div(vectors, 4 * std::int64_t{input_threads_}), 8);
  const LeftMatrix x = {task.x.start, x_rows, x_depths_.data()};
  auto* prepared = task.in_workspace<std::byte>(prepared_);
  input_product_.prepare(x, count, prepared);
  const auto multiply_share = [&](const Context& /*own*/, std::int64_t index) {
    const FlushDenormals flush;
    const Range part = Range::block(index, share, vectors);
    Product product = {.a = x,
                       .rows = count,
                       .vectors = part.count,
                       .addend = data_or_null(input.bias, part.first * cell_->lanes),
                       .out = task.in_workspace(input_sums_) + part.first * cell_->lanes,
                       .out_stride = sums_stride_,
                       .backwards = backwards};
    input_product_.multiply(product, part.first, prepared);
  };
  context.for_each(input_threads_ == 1 ? 1 : ceil_div(vectors, share), input_threads_, multiply_share, 1, backwards);
}

void UnitRunner::run_steps(const Context& context, const CellTask& task, Range steps) const {
  StepData data = {.rows = task.row_count,
                   .input_sums = task.in_workspace(input_sums_),
                   .between = task.in_workspace(between_),
                   .h = task.in_workspace(history_),
                   .c = task.in_workspace(c_),
                   .prepared = task.in_workspace<std::byte>(prepared_)};
  for (std::int64_t step = steps.first; step < steps.end(); ++step) {
    data.rows = task.running_rows(step, data.rows);
    data.previous = data.h;
    data.h += plan_.tile_rows * state_stride_;
    // Weights that do not all fit in a cache are read to and fro, so that each step begins with those that do.
    data.backwards = step % 2 == 1;
    // An h that is small enough stays so.
    if (has_fixed_point_ && (step == steps.first || data.outgrows_fixed_point)) {
      data.outgrows_fixed_point = outgrows_fixed_point(data);
    }
    for (std::size_t phase = 0; phase < cell_->phases.size(); ++phase) {
      step_products_[phase].prepare(state_for(data, phase), data.rows, data.prepared);
      const std::int64_t vectors = cell_->phases[phase].vectors;
      if (vectors <= task_vectors_) {
        run_phase(context, data, phase, {0, vectors});
        continue;
      }
      const auto run_share = [&](const Context& own, std::int64_t index) {
        const FlushDenormals flush;
        run_phase(own, data, phase, Range::block(index, task_vectors_, vectors));
      };
      context.for_each(ceil_div(vectors, task_vectors_), step_threads_, run_share, 1, data.backwards);
    }
    data.input_sums += data.rows * sums_stride_;
    context.spend(row_step_us_ * static_cast<double>(data.rows));
  }
}

void UnitRunner::run_phase(const Context& context, const StepData& step, std::size_t phase, Range vectors) const {
  const PackedCell& cell = *cell_;
  const CellPhase& work = cell.phases[phase];
  const std::int64_t lanes = cell.lanes;
  const std::int64_t first_unit = vectors.first * lanes;
  float* results = (phase + 1 == cell.phases.size() ? step.h : step.between) + first_unit;
  Product product = {.a = state_for(step, phase),
                     .rows = step.rows,
                     .vectors = vectors.count * work.gates,
                     .addend = data_or_null(work.bias, first_unit * work.gates),
                     .out = work.finish ? context.scratch<float>(0) : results,
                     .out_stride = work.finish ? vectors.count * work.gates * lanes : state_stride_,
                     .backwards = step.backwards};
  if (step.outgrows_fixed_point) {
    multiply_unpacked(source_, work, product, vectors.first * work.gates);
  } else {
    step_products_[phase].multiply(product, vectors.first * work.gates, step.prepared);
  }
  if (work.finish != nullptr) {
    const std::int64_t first_sum = first_unit * cell.input.gates;
    work.finish({&cell.settings,
                 step.rows,
                 vectors.count,
                 {step.input_sums + first_sum, sums_stride_, cell.input.gates * lanes, lanes},
                 {product.out, product.out_stride, work.gates * lanes, lanes},
                 step.previous + first_unit,
                 results,
                 step.c + first_unit,
                 state_stride_,
                 data_or_null(cell.peepholes, first_sum),
                 cell.norm_scales.data(),
                 cell.norm_biases.data(),
                 cell.units});
  } else if (cell.projection_clip > 0) {
    for (std::int64_t row = 0; row < step.rows; ++row) {
      for (float& value : std::span(results + row * state_stride_, vectors.count * lanes)) {
        value = std::clamp(value, -cell.projection_clip, cell.projection_clip);
      }
    }
  }
}

bool UnitRunner::outgrows_fixed_point(const StepData& step) const {
  return std::ranges::any_of(std::span(state_rows_).first(step.rows), [&](std::int64_t row) {
    return largest_magnitude(std::span(step.previous + row, cell_->outputs)) > kLargestFixedPointState;
  });
}

/// Writes y and the state of the rows that end, and makes the last h the first of the next chunk.
void UnitRunner::store_outputs(const CellTask& task, Range steps) const {
  auto* history = task.in_workspace(history_);
  const std::int64_t step_stride = plan_.tile_rows * state_stride_;
  for (std::int64_t row = 0; row < task.row_count && task.rows[row].length > steps.first; ++row) {
    const std::int64_t end = std::min(task.rows[row].length, steps.end());
    float* h = history + row * state_stride_;
    for (std::int64_t step = steps.first; step < end; ++step) {
      h += step_stride;
      copy_units({h}, task.at(task.y, row, task.time(row, step)), cell_->outputs);
    }
    if (end < task.rows[row].length) {
      copy_units({h}, {history + row * state_stride_}, cell_->outputs);
    } else {
      copy_units({h}, task.at(task.final_h, row), cell_->outputs);
      copy_units({task.in_workspace(c_) + row * state_stride_}, task.at(task.final_c, row), cell_->units);
    }
  }
}

}  // namespace

std::unique_ptr<CellRunner> make_unit_runner(const Cell& cell, const CellPlan& plan, const StepOptions& options) {
  return std::make_unique<UnitRunner>(cell, plan, options);
}

}  // namespace recurra::cpu
