#include "cpu/cost.hpp"
#include "cpu/grid.hpp"
#include "cpu/kernels/product.hpp"
#include "cpu/recurrence/cell_parts.hpp"
#include "cpu/recurrence/cell_runner.hpp"

namespace recurra::cpu {
namespace {

/// Weights as the left side of a product: a row for each unit of each gate, with its bias as the last element.
struct GateMatrix {
  std::int64_t depth;
  std::vector<float> values;
  Dims rows;
  Dims depths;

  GateMatrix(const Cell& cell, Weights Gate::*matrix, std::int64_t inputs,
             float (*bias)(const Cell&, std::int64_t, std::int64_t))
      : depth(inputs + 1),
        rows(multiples(std::ssize(cell.gates) * cell.hidden_size, depth)),
        depths(multiples(depth, 1)) {
    values.reserve(rows.size() * depth);
    for (std::int64_t gate = 0; gate < std::ssize(cell.gates); ++gate) {
      for (std::int64_t unit = 0; unit < cell.hidden_size; ++unit) {
        for (std::int64_t k = 0; k < inputs; ++k) values.push_back((cell.gates[gate].*matrix).at(unit, k));
        values.push_back(bias(cell, gate, unit));
      }
    }
  }
};

/// Everything in the workspace is [units, width_], with a lane for each row of the tile. The right sides of products
/// end with a unit of ones. Rows that have ended stay in their lanes, and nothing reads them.
class RowRunner final : public CellRunner {
 public:
  RowRunner(const Cell& cell, const CellPlan& plan)
      : settings_(gate_settings(cell)),
        groups_(gate_groups(cell)),
        inputs_(cell.input_size),
        units_(cell.hidden_size),
        width_(round_up(plan.tile_rows, kernels_.lanes)),
        input_weights_(cell, &Gate::input, inputs_, input_bias),
        recurrent_weights_(cell, &Gate::recurrent, units_, recurrent_bias),
        step_us_(cell_cost(cell, plan.tile_rows, 1, Precision::Fp32).step_us) {
    x_ = workspace_.reserve<float>((inputs_ + 1) * width_);
    for (std::int64_t* state : {&h_, &between_, &c_}) *state = workspace_.reserve<float>((units_ + 1) * width_);
    for (std::int64_t* sums : {&input_sums_, &recurrent_sums_}) {
      *sums = workspace_.reserve<float>(std::ssize(input_weights_.rows) * width_);
    }
  }

  void run(const Context& context, const CellTask& task) const override {
    const auto lane = [&](std::int64_t offset, std::int64_t row) {
      return Units{task.in_workspace(offset) + row, width_};
    };
    std::fill_n(task.in_workspace(x_) + inputs_ * width_, width_, 1.0F);
    for (const std::int64_t state : {h_, between_})
      std::fill_n(task.in_workspace(state) + units_ * width_, width_, 1.0F);
    for (std::int64_t row = 0; row < task.row_count; ++row) {
      copy_units(task.at(task.initial_h, row), lane(h_, row), units_);
      if (groups_[0].count == 4) copy_units(task.at(task.initial_c, row), lane(c_, row), units_);
    }
    for (std::int64_t step = 0, rows = task.row_count; rows > 0; ++step) {
      for (std::int64_t row = 0; row < rows; ++row) {
        copy_units(task.at(task.x, row, task.time(row, step)), lane(x_, row), inputs_);
      }
      run_step(task, ceil_div(rows, kernels_.lanes));
      for (std::int64_t row = 0; row < rows; ++row) {
        copy_units(lane(h_, row), task.at(task.y, row, task.time(row, step)), units_);
      }
      for (; rows > 0 && task.rows[rows - 1].length == step + 1; --rows) {
        copy_units(lane(h_, rows - 1), task.at(task.final_h, rows - 1), units_);
        copy_units(lane(c_, rows - 1), task.at(task.final_c, rows - 1), units_);
      }
      context.spend(step_us_);
    }
  }

  std::pair<std::string, std::string> describe() const override {
    return {"rows", "the units would leave half a vector empty"};
  }

 private:
  GateSums multiply(const GateMatrix& weights, Range rows, const float* state, std::int64_t vectors,
                    float* sums) const {
    constexpr std::int64_t kSize = sizeof(float);
    kernels_.multiply[static_cast<std::size_t>(WeightFormat::Float)](
        {.a = {weights.values.data(), weights.rows.data() + rows.first, weights.depths.data()},
         .b = {reinterpret_cast<const std::byte*>(state), 2 * kernels_.lanes * kSize, width_ * kSize},
         .rows = rows.count,
         .depth = weights.depth,
         .vectors = vectors,
         .out = sums,
         .out_stride = width_});
    return {sums, width_, kernels_.lanes, units_ * width_};
  }

  void run_step(const CellTask& task, std::int64_t vectors) const {
    float* h = task.in_workspace(h_);
    const GateSums input = multiply(input_weights_, {0, std::ssize(input_weights_.rows)}, task.in_workspace(x_),
                                    vectors, task.in_workspace(input_sums_));
    const float* state = h;
    for (const GateGroup& group : groups_) {
      const GateSums recurrent = multiply(recurrent_weights_, {group.first * units_, group.count * units_}, state,
                                          vectors, task.in_workspace(recurrent_sums_));
      float* results = &group == &groups_.back() ? h : task.in_workspace(between_);
      group.finish({&settings_, units_, vectors, input, recurrent, h, results, task.in_workspace(c_), width_});
      state = results;
    }
  }

  const ProductKernels& kernels_ = product_kernels();
  GateSettings settings_;
  std::vector<GateGroup> groups_;
  std::int64_t inputs_;
  std::int64_t units_;
  std::int64_t width_;
  GateMatrix input_weights_;
  GateMatrix recurrent_weights_;
  double step_us_;
  // In the workspace.
  std::int64_t x_ = 0;
  std::int64_t h_ = 0;
  std::int64_t between_ = 0;
  std::int64_t c_ = 0;
  std::int64_t input_sums_ = 0;
  std::int64_t recurrent_sums_ = 0;
};

}  // namespace

bool suits_row_runner(const Cell& cell, std::int64_t tile_rows) {
  const std::int64_t lanes = product_kernels().lanes;
  // Wide inputs take longer to turn round than the gates save.
  return 2 * cell.hidden_size <= lanes && tile_rows >= lanes && cell.input_size <= 32 && !cell.has_peepholes() &&
         !cell.has_norm() && !cell.projection;
}

std::unique_ptr<CellRunner> make_row_runner(const Cell& cell, const CellPlan& plan) {
  return std::make_unique<RowRunner>(cell, plan);
}

}  // namespace recurra::cpu
