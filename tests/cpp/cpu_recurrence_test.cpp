#include <numeric>

#include "cpu_kernel_fixture.hpp"
#include "recurra/error.hpp"

namespace recurra::cpu {
namespace {

using Vector = std::vector<double>;

double activate(const Activation& activation, double x) {
  const double alpha = activation.alpha;
  const double beta = activation.beta;
  switch (activation.kind) {
    case ActivationKind::Sigmoid:
      return 1 / (1 + std::exp(-x));
    case ActivationKind::Tanh:
      return std::tanh(x);
    case ActivationKind::Relu:
      return std::max(x, 0.0);
    case ActivationKind::Affine:
      return alpha * x + beta;
    case ActivationKind::LeakyRelu:
      return x < 0 ? alpha * x : x;
    case ActivationKind::ThresholdedRelu:
      return x > alpha ? x : 0;
    case ActivationKind::ScaledTanh:
      return alpha * std::tanh(beta * x);
    case ActivationKind::HardSigmoid:
      return std::clamp(alpha * x + beta, 0.0, 1.0);
    case ActivationKind::Elu:
      return x < 0 ? alpha * std::expm1(x) : x;
    case ActivationKind::Softsign:
      return x / (1 + std::abs(x));
    case ActivationKind::Softplus:
      return std::log1p(std::exp(x));
    case ActivationKind::Clip:
      break;
  }
  return std::clamp(x, alpha, beta);
}

double clip(double x, double limit) { return limit > 0 ? std::clamp(x, -limit, limit) : x; }

double dot(const Weights& matrix, std::int64_t row, const Vector& values) {
  double sum = 0;
  for (std::int64_t k = 0; k < std::ssize(values); ++k) sum += matrix.at(row, k) * values[k];
  return sum;
}

/// One row's state, stepped in double as Cell describes it.
struct ReferenceCell {
  const Cell& cell;
  Vector h;
  Vector c;

  Vector gate(int number, const Activation& activation, const Vector& x, const Vector& state,
              const Vector& reset = {}) const {
    const Gate& weights = cell.gates[number];
    Vector sums(cell.hidden_size);
    for (int unit = 0; unit < cell.hidden_size; ++unit) {
      sums[unit] = dot(weights.input, unit, x) +
                   dot(weights.recurrent, unit, state) * (reset.empty() ? 1 : reset[unit]) +
                   weights.peephole.at(unit) * c[unit];
    }
    const auto count = static_cast<double>(cell.hidden_size);
    const double mean = std::accumulate(sums.begin(), sums.end(), 0.0) / count;
    const double variance = std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0) / count - mean * mean;
    for (int unit = 0; unit < cell.hidden_size; ++unit) {
      double& sum = sums[unit];
      if (weights.norm_scale) sum = (sum - mean) / std::sqrt(variance + 1e-8) * weights.norm_scale.at(unit);
      sum += weights.input_bias.at(unit) + weights.recurrent_bias.at(unit) * (reset.empty() ? 1 : reset[unit]);
      sum = activate(activation, clip(sum, cell.gate_clip));
    }
    return sums;
  }

  void step_gru(const Vector& x) {
    const Vector update = gate(0, cell.gate_activation, x, h);
    Vector reset = gate(1, cell.gate_activation, x, h);
    Vector state = h;
    if (cell.kind == CellKind::GruResetFirst) {
      std::ranges::transform(h, reset, state.begin(), std::multiplies());
      reset.clear();
    }
    const Vector candidate = gate(2, cell.candidate_activation, x, state, reset);
    for (int unit = 0; unit < cell.hidden_size; ++unit)
      h[unit] = (1 - update[unit]) * candidate[unit] + update[unit] * h[unit];
  }

  void step_lstm(const Vector& x) {
    const Vector input = gate(0, cell.gate_activation, x, h);
    const Vector forget = gate(1, cell.gate_activation, x, h);
    const Vector candidate = gate(2, cell.candidate_activation, x, h);
    for (int unit = 0; unit < cell.hidden_size; ++unit) {
      const double admitted = cell.coupling == Coupling::InputFromForget ? 1 - forget[unit] : input[unit];
      const double kept = cell.coupling == Coupling::ForgetFromInput ? 1 - input[unit] : forget[unit];
      c[unit] = clip(kept * c[unit] + admitted * candidate[unit], cell.cell_clip);
    }
    Vector output = gate(3, cell.gate_activation, x, h);
    for (int unit = 0; unit < cell.hidden_size; ++unit) output[unit] *= activate(cell.state_activation, c[unit]);
    for (int unit = 0; unit < cell.output_size(); ++unit) {
      h[unit] = cell.projection
                    ? clip(dot(cell.projection, unit, output) + cell.projection_bias.at(unit), cell.projection_clip)
                    : output[unit];
    }
  }

  void step(const Vector& x) {
    if (cell.kind == CellKind::Rnn) {
      h = gate(0, cell.candidate_activation, x, h);
    } else {
      cell.kind == CellKind::Lstm ? step_lstm(x) : step_gru(x);
    }
  }
};

class RecurrenceTest : public KernelTest {
 protected:
  bool sometimes() { return fancy_ && pick(0, 2) == 0; }

  Weights weights(const Dims& shape) {
    const Value value = random_values(shape, Role::Constant, shape.size() == 1 ? 0.5 : 1 / std::sqrt(shape[1] + 1));
    return {graph_.tensor(value).constant, value.view};
  }

  Activation activation(Activation usual) {
    const auto kind = static_cast<ActivationKind>(pick(0, 11));
    return sometimes() ? Activation{kind, kind == ActivationKind::ThresholdedRelu ? 0 : 0.3F, 0.6F} : usual;
  }

  Cell random_cell(CellKind kind, std::int64_t input, std::int64_t hidden, std::int64_t projected) {
    const bool lstm = kind == CellKind::Lstm;
    Cell cell = {kind, input, hidden, pick(0, 1) == 0, std::vector<Gate>(lstm ? 4 : kind == CellKind::Rnn ? 1 : 3)};
    const bool peepholes = lstm && sometimes();
    const bool norm = lstm && hidden > 4 && sometimes();
    for (Gate& gate : cell.gates) {
      gate = {weights({hidden, input}), weights({hidden, projected > 0 ? projected : hidden})};
      if (pick(0, 4) > 0) gate.input_bias = weights({hidden});
      if (pick(0, 4) > 0) gate.recurrent_bias = weights({hidden});
      if (peepholes && &gate != &cell.gates[2]) gate.peephole = weights({hidden});
      if (norm) gate.norm_scale = weights({hidden});
    }
    if (sometimes()) cell.gate_activation = {ActivationKind::HardSigmoid, 0.2F, 0.5F};
    cell.candidate_activation = activation({});
    cell.state_activation = activation({});
    if (lstm && sometimes()) cell.coupling = static_cast<Coupling>(pick(1, 2));
    if (sometimes()) cell.gate_clip = 0.7F;
    if (sometimes()) cell.cell_clip = 0.4F;
    if (projected > 0) {
      cell.projection = weights({projected, hidden});
      cell.projection_bias = weights({projected});
      cell.projection_clip = sometimes() ? 0.2F : 0;
    }
    return cell;
  }

  /// A stack whose inputs and outputs are each there or not, at random.
  Node random_node(CellKind kind, std::int64_t layers, std::int64_t hidden, std::int64_t steps, std::int64_t batch) {
    std::int64_t width = pick_from(input_sizes_);
    Node node = {Recurrence{{}, pick(0, 1) == 0}, {random_values({steps, batch, width}), {}}, {{}}};
    if (pick(0, 1) == 0) node.inputs[Recurrence::kLengths] = random_integers({batch}, DataType::Int32, 0, steps);
    auto& stack = std::get<Recurrence>(node.primitive);
    stack.layers.resize(layers);
    for (std::vector<Cell>& layer : stack.layers) {
      const std::int64_t projected = kind == CellKind::Lstm && sometimes() ? pick_from({3, 40}) : 0;
      for (std::int64_t left = pick(1, 2); left > 0; --left) {
        const Cell& cell = layer.emplace_back(random_cell(kind, width, hidden, projected));
        for (const std::int64_t size : {cell.output_size(), kind == CellKind::Lstm ? hidden : 0}) {
          node.inputs.push_back(size > 0 && pick(0, 3) > 0 ? random_broadcast({batch, size}) : Value());
          node.outputs.push_back(size > 0 && pick(0, 3) > 0 ? output({batch, size}) : Value());
        }
      }
      width = std::ssize(layer) * layer[0].output_size();
    }
    const std::vector<Cell>& last = stack.layers.back();
    if (pick(0, 9) > 0) node.outputs[Recurrence::kY] = output({steps, batch, std::ssize(last), last[0].output_size()});
    return node;
  }

  Vector row_of(const Value& value, const Dims& index, std::int64_t size) {
    Vector values(size);
    for (std::int64_t unit = 0; value && unit < size; ++unit) values[unit] = at(value, joined(index, {unit}));
    return values;
  }

  /// y for each step, then each cell's h and c.
  struct RowResult {
    std::vector<Vector> y;
    std::vector<Vector> states;
  };

  RowResult reference_row(const Node& node, std::int64_t row) {
    const auto& stack = std::get<Recurrence>(node.primitive);
    const Value& x = node.inputs[Recurrence::kX];
    const Value& lengths = node.inputs[Recurrence::kLengths];
    const std::int64_t length = lengths ? element<std::int32_t>(lengths, {row}) : x.shape()[0];
    RowResult result;
    for (std::int64_t step = 0; step < length; ++step) result.y.push_back(row_of(x, {step, row}, x.shape()[2]));
    const auto initial = [&](std::size_t index, std::int64_t size) {
      return row_of(length > 0 || stack.idle_rows_keep_state ? node.inputs[index] : Value(), {row}, size);
    };
    for (const std::vector<Cell>& layer : stack.layers) {
      std::vector<Vector> outputs(length);
      for (const Cell& cell : layer) {
        const std::size_t first = Recurrence::initial_h(0) + result.states.size();
        ReferenceCell state = {cell, initial(first, cell.output_size()), initial(first + 1, cell.hidden_size)};
        for (std::int64_t step = 0; step < length; ++step) {
          const std::int64_t time = cell.reverse ? length - 1 - step : step;
          state.step(result.y[time]);
          outputs[time] = joined(outputs[time], state.h);
        }
        result.states.insert(result.states.end(), {state.h, state.c});
      }
      result.y = outputs;
    }
    return result;
  }

  testing::AssertionResult runs_right(const Node& node, Precision precision = Precision::Fp32) {
    return runs_within(precision == Precision::Fp32 ? 1e-5 : 1e-3, node, precision);
  }

  testing::AssertionResult runs_within(double tolerance, const Node& node, Precision precision = Precision::Fp32) {
    const auto executable = compile(node, precision);
    run(*executable);
    reason_ = executable->launches()[0].reason;
    std::vector<RowResult> rows;
    for (int row = 0; row < node.inputs[Recurrence::kX].shape()[1]; ++row) rows.push_back(reference_row(node, row));
    for (std::size_t number = 0; number < node.outputs.size(); ++number) {
      const Value& value = node.outputs[number];
      const auto wanted = [&](const Dims& i) {
        if (number != Recurrence::kY) return rows[i[0]].states[number - 1][i[1]];
        return i[0] < std::ssize(rows[i[1]].y) ? rows[i[1]].y[i[0]][i[2] * value.shape()[3] + i[3]] : 0;
      };
      if (!value) continue;
      if (auto result = matches(value, wanted, tolerance); !result) return result << " in output " << number;
    }
    return testing::AssertionSuccess();
  }

  /// One dense layer over x from an initial h. Each formula gives a weight of every gate, by unit and k.
  Node plain_node(CellKind kind, const Value& x, const Value& h, const Formula& input, const Formula& recurrent) {
    const std::int64_t hidden = h.shape()[1];
    Cell cell = random_cell(kind, x.shape()[2], hidden, 0);
    const auto matrix = [&](std::int64_t depth, const Formula& formula) {
      const Value value = filled(add(Role::Constant, {hidden, depth}), formula);
      return Weights{graph_.tensor(value).constant, value.view};
    };
    for (Gate& gate : cell.gates) {
      gate.input = matrix(cell.input_size, input);
      gate.recurrent = matrix(hidden, recurrent);
    }
    return {Recurrence{{{cell}}}, {x, {}, h, {}}, {output({x.shape()[0], x.shape()[1], 1, hidden}), {}, {}}};
  }

  void clear_densely() {
    clear();
    is_dense_ = true;
  }
  Formula spread(double limit, double middle = 0) {
    return [=, this](const Dims&) { return middle + uniform(limit); };
  }
  bool was_explained_by(std::string_view words) const { return reason_.find(words) != std::string::npos; }

  bool fancy_ = false;
  Dims input_sizes_ = {1, 7, 24};
  std::string reason_;  ///< Of the last run.
};

TEST_P(RecurrenceTest, RunsEveryKindOfCell) {
  for (int trial = 0; trial < 240; ++trial) {
    clear();
    fancy_ = trial % 8 >= 4;
    const Node node = random_node(static_cast<CellKind>(trial % 4), pick(1, 3), pick_from({1, 4, 5, 16, 37}),
                                  pick_from({0, 1, 2, 7}), pick_from({1, 2, 3, 5, 13}));
    ASSERT_TRUE(runs_right(node)) << trial;
  }
}

TEST_P(RecurrenceTest, SplitsStepsRowsAndUnits) {
  // Hidden size, steps and batch.
  for (const Dims& sizes : std::vector<Dims>{{9, 130, 1}, {3, 21, 210}, {1, 5, 70}, {6, 1, 33}, {134, 3, 14}}) {
    for (int trial = 0; trial < 8; ++trial) {
      clear();
      fancy_ = trial >= 4 && sizes[1] < 10;
      const Node node =
          random_node(static_cast<CellKind>(trial % 4), sizes[0] < 100 ? 2 : 1, sizes[0], sizes[1], sizes[2]);
      ASSERT_TRUE(runs_right(node)) << to_string(sizes) << ", " << trial;
    }
  }
}

TEST_P(RecurrenceTest, NarrowsWeightsToHalf) {
  EXPECT_TRUE(runs_right(random_node(CellKind::Lstm, 2, 100, 9, 2), Precision::Fp16));
}

TEST_P(RecurrenceTest, KeepsNaNInItsRow) {
  for (const std::int64_t hidden : {3, 20}) {
    clear();
    Node node = random_node(CellKind::Gru, 1, hidden, 4, 40);
    const Value& x = node.inputs[Recurrence::kX];
    element<float>(x, {0, 7, 0}) = std::numeric_limits<float>::quiet_NaN();
    EXPECT_TRUE(runs_right(node));
  }
}

TEST_P(RecurrenceTest, CrossesProductsOfEveryShape) {
  switches_ = "cpu_crossed=1";
  input_sizes_ = {30, 35, 49, 64};
  for (int trial = 0; trial < 24; ++trial) {
    clear();
    const auto kind = static_cast<CellKind>(trial % 4);
    const std::int64_t hidden = kind == CellKind::Rnn ? 197 : pick_from({64, 67, 81});
    ASSERT_TRUE(runs_right(random_node(kind, pick(1, 2), hidden, pick(1, 3), pick(10, 27)))) << trial;
    EXPECT_TRUE(was_explained_by("products are crossed")) << reason_;
  }
  for (int trial = 0; trial < 12; ++trial) {
    clear();
    fancy_ = true;
    ASSERT_TRUE(runs_right(random_node(CellKind::Lstm, 1, 50, 3, 11))) << trial;
  }
}

TEST_P(RecurrenceTest, CrossesALongDepthInParts) {
  switches_ = "cpu_crossed=1";
  clear_densely();
  const Value x = random_values({1, 10, 2111});
  EXPECT_TRUE(runs_right(plain_node(CellKind::Lstm, x, random_values({10, 48}), spread(0.02), spread(0.1))));
  EXPECT_TRUE(was_explained_by("products are crossed")) << reason_;
}

TEST_P(RecurrenceTest, CrossesValuesOfOneSignAndOfAnyScalePrecisely) {
  switches_ = "cpu_crossed=1";
  for (const double scale : {0.0, 1e-20, 1e-4, 1.0, 1e4}) {
    clear_densely();
    const Value x = filled(add(Role::Input, {2, 12, 300}), spread(scale / 2, scale / 2));
    const Formula input = spread(0.06 / std::max(scale, 1e-4));
    EXPECT_TRUE(runs_within(2e-6, plain_node(CellKind::Gru, x, random_values({12, 64}), input, spread(0.02, 0.02))))
        << scale;
  }
}

TEST_P(RecurrenceTest, CrossesSparseRowsAndWeights) {
  switches_ = "cpu_crossed=1";
  for (const double value : {1.0, 1e3, 1e30}) {
    clear_densely();
    const Value x = filled(add(Role::Input, {1, 35, 35}), [&](const Dims& i) { return i[1] == i[2] ? value : 0; });
    const Formula diagonal = [&](const Dims& i) { return i[0] == i[1] ? uniform() : 0; };
    EXPECT_TRUE(runs_within(1e-6, plain_node(CellKind::Lstm, x, random_values({35, 48}), spread(1 / value), diagonal)))
        << value;
  }
}

TEST_P(RecurrenceTest, DoesNotCrossRowsThatWouldLosePrecision) {
  switches_ = "cpu_crossed=1";
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const double outlier : {1e5, 1e30, kInfinity, std::nan("")}) {
    for (const std::int64_t spacing : {1, 11}) {
      clear_densely();
      // The outliers have next to no weight, so that a plain sum stays small.
      const Value x = filled(add(Role::Input, {1, 17, 60}), [&](const Dims& i) {
        return i[1] % spacing == 0 && i[2] < (std::isinf(outlier) ? 1 : 2) ? outlier : uniform();
      });
      const Formula input = [&](const Dims& i) { return uniform(i[1] < 2 ? 1e-6 : 0.1); };
      EXPECT_TRUE(runs_within(1e-6, plain_node(CellKind::Lstm, x, random_values({17, 48}), input, spread(0.1))))
          << outlier << " in every " << spacing;
    }
  }
}

TEST_P(RecurrenceTest, DoesNotCrossWeightsThatWouldLosePrecision) {
  switches_ = "cpu_crossed=1";
  for (const double outlier : {1e4, std::numeric_limits<double>::infinity(), std::nan("")}) {
    clear_densely();
    const Value x = filled(add(Role::Input, {1, 12, 60}), [&](const Dims& i) { return uniform(i[2] == 6 ? 1e-5 : 1); });
    const Formula input = [&](const Dims& i) { return i == Dims{20, 6} ? outlier : uniform(0.1); };
    EXPECT_TRUE(runs_within(1e-6, plain_node(CellKind::Lstm, x, random_values({12, 48}), input, spread(0.1))))
        << outlier;
  }
}

TEST_P(RecurrenceTest, HoldsRecurrentWeightsInFixedPointForFewRows) {
  switches_ = "cpu_fixed_point_bytes=0";
  for (int trial = 0; trial < 40; ++trial) {
    clear();
    const std::int64_t batch = trial < 32 ? pick(1, 4) : 23;
    const Node node = random_node(static_cast<CellKind>(trial % 4), 1, pick_from({16, 37, 134}), 5, batch);
    ASSERT_TRUE(runs_within(1e-6, node)) << trial;
    EXPECT_EQ(was_explained_by("fixed point"), batch <= 4) << reason_;
  }
}

TEST_P(RecurrenceTest, KeepsFloatsWhereFixedPointWouldLosePrecision) {
  switches_ = "cpu_fixed_point_bytes=0";
  for (const double outlier : {1e3, std::numeric_limits<double>::infinity(), std::nan("")}) {
    clear_densely();
    const Value h = filled(add(Role::Input, {2, 100}), [&](const Dims& i) { return uniform(i[1] == 6 ? 1e-4 : 1); });
    const Formula recurrent = [&](const Dims& i) { return i == Dims{90, 6} ? outlier : uniform(0.1); };
    EXPECT_TRUE(runs_within(1e-6, plain_node(CellKind::Lstm, random_values({1, 2, 7}), h, spread(0.3), recurrent)));
    EXPECT_TRUE(was_explained_by("fp32")) << outlier;
  }
  clear_densely();
  Node unbounded = random_node(CellKind::Rnn, 1, 100, 3, 1);
  std::get<Recurrence>(unbounded.primitive).layers[0][0].candidate_activation = {ActivationKind::Relu};
  EXPECT_TRUE(runs_right(unbounded));
  EXPECT_TRUE(was_explained_by("fp32"));
}

TEST_P(RecurrenceTest, HoldsHeavyTailsAndDeadUnitsInFixedPoint) {
  switches_ = "cpu_fixed_point_bytes=0";
  clear_densely();
  const Formula laplacian = [&](const Dims& i) {
    const double draw = uniform();
    return std::copysign(std::log(std::abs(draw)), draw) * std::array{0.04, 1e-12, 0.0}[i[0] % 3];
  };
  const Value x = random_values({4, 1, 7});
  EXPECT_TRUE(runs_within(1e-6, plain_node(CellKind::Lstm, x, random_values({1, 300}), spread(0.3), laplacian)));
  EXPECT_TRUE(was_explained_by("fixed point")) << reason_;
}

TEST_P(RecurrenceTest, KeepsALargeInitialStateFromFixedPoint) {
  switches_ = "cpu_fixed_point_bytes=0";
  for (int kind = 0; kind < 4; ++kind) {
    clear_densely();
    // A GRU keeps part of it for many steps. Its weights are tiny, so any error in them shows.
    const Value h = filled(add(Role::Input, {3, 70}), [&](const Dims& i) { return i == Dims{2, 9} ? 1e6 : uniform(); });
    const Formula recurrent = [&](const Dims& i) { return uniform(i[1] == 9 ? 1e-7 : 0.1); };
    const Value x = random_values({40, 3, 7});
    EXPECT_TRUE(runs_right(plain_node(static_cast<CellKind>(kind), x, h, spread(0.3), recurrent))) << kind;
    EXPECT_TRUE(was_explained_by("fixed point")) << reason_;
  }
}

TEST_P(RecurrenceTest, NamesABadLength) {
  Node node = random_node(CellKind::Lstm, 1, 4, 5, 3);
  node.origins = {"encoder"};
  node.inputs[Recurrence::kLengths] =
      filled(add(Role::Input, {3}, DataType::Int32), [](const Dims& index) { return 4 + index[0]; });
  try {
    run(node);
    FAIL() << "no error";
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "recurrence 'encoder': the length of row 2 is 6, but expected 0 to 5");
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, RecurrenceTest, testing::ValuesIn(machines()), machine_name);

}  // namespace
}  // namespace recurra::cpu
