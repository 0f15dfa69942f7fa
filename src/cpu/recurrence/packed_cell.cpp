#include "cpu/recurrence/packed_cell.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "cpu/grid.hpp"
#include "cpu/platform/processor.hpp"
#include "cpu/product/weight_cache.hpp"
#include "cpu/recurrence/cell_parts.hpp"

namespace recurra::cpu {
namespace {

/// Calls visit(gate, unit, column) for every unit of every gate.
template <class Visit>
void for_each_column(std::int64_t gates, std::int64_t units, std::int64_t lanes, const Visit& visit) {
  for (std::int64_t gate = 0; gate < gates; ++gate) {
    for (std::int64_t first = 0; first < units; first += lanes) {
      const std::int64_t count = std::min(lanes, units - first);
      for (std::int64_t lane = 0; lane < count; ++lane) visit(gate, first + lane, first * gates + gate * lanes + lane);
    }
  }
}

/// What a plan would like of a matrix, if its weights allow it.
enum class Method : std::uint8_t { Plain, Crossed, FixedPoint };

Method choose_method(const Cell& cell, std::int64_t rows, std::int64_t depth, const StepOptions& options) {
  const std::int64_t columns = std::ssize(cell.gates) * cell.hidden_size;
  const bool crosses = options.crosses && has_squashed_sums(cell) && CrossedProduct::pays(rows, depth, columns);
  return crosses ? Method::Crossed : Method::Plain;
}

Method choose_step_method(const Cell& cell, std::int64_t rows, const StepOptions& options) {
  // More rows than this keep the arithmetic busy while their weights arrive.
  constexpr std::int64_t kFewRows = 4;
  const std::int64_t bytes =
      std::ssize(cell.gates) * cell.hidden_size * cell.hidden_size * byte_size(WeightFormat::Float);
  const auto cached_bytes = [&] {
    return options.fixed_point_bytes >= 0 ? options.fixed_point_bytes : private_cache_bytes() / 2;
  };
  if (rows <= kFewRows && has_bounded_output(cell) && bytes > cached_bytes()) return Method::FixedPoint;
  return choose_method(cell, rows, cell.output_size(), options);
}

class Packer {
 public:
  Packer(const Cell& cell, Digest digest, Precision precision, WeightCache& cache)
      : cell_(cell), digest_(digest), precision_(precision), cache_(cache) {}

  PackedCell pack(Method input_method, Method step_method) {
    PackedCell packed = {gate_settings(cell_), lanes_, cell_.hidden_size, cell_.output_size(), cell_.projection_clip};
    packed.input = gate_phase(&Gate::input, {0, std::ssize(cell_.gates)}, cell_.input_size, input_method);
    (cell_.has_norm() ? packed.norm_biases : packed.input.bias) =
        interleave([&](std::int64_t gate, std::int64_t unit) { return input_bias(cell_, gate, unit); });
    if (cell_.has_peepholes()) packed.peepholes = interleave(&Gate::peephole);
    if (cell_.has_norm()) packed.norm_scales = interleave(&Gate::norm_scale);

    for (const GateGroup& group : gate_groups(cell_)) {
      packed.phases.push_back(gate_phase(&Gate::recurrent, group, packed.outputs, step_method));
    }
    if (cell_.kind == CellKind::Gru) {
      packed.phases[0].bias =
          interleave([&](std::int64_t gate, std::int64_t unit) { return recurrent_bias(cell_, gate, unit); });
    }
    if (cell_.projection) {
      CellPhase& projection =
          packed.phases.emplace_back(phase({&cell_.projection}, packed.outputs, packed.units, Method::Plain));
      projection.bias.resize(round_up(packed.outputs, lanes_));
      for (std::int64_t output = 0; output < packed.outputs; ++output)
        projection.bias[output] = cell_.projection_bias.at(output);
    }
    return packed;
  }

 private:
  /// `matrices` are each [units, depth].
  CellPhase phase(const std::vector<const Weights*>& matrices, std::int64_t units, std::int64_t depth, Method method) {
    const auto gates = std::ssize(matrices);
    std::vector<Dims> depths(gates);
    std::vector<std::optional<ColumnSource>> sources(gates);
    for (std::int64_t gate = 0; gate < gates; ++gate) {
      if (!*matrices[gate]) continue;
      depths[gate] = multiples(depth, matrices[gate]->view.strides[1]);
      sources[gate].emplace(*matrices[gate]->constant, depths[gate]);
    }
    std::vector<WeightColumn> columns(gates * round_up(units, lanes_));
    for_each_column(gates, units, lanes_, [&](std::int64_t gate, std::int64_t unit, std::int64_t column) {
      const View& view = matrices[gate]->view;
      if (const auto& source = sources[gate]) columns[column] = source->at(view.offset + unit * view.strides[0]);
    });
    WeightEncoding encoding = choose_encoding(columns, depth, precision_);
    if (method == Method::FixedPoint && encoding.format == WeightFormat::Float) {
      encoding = fixed_point_encoding(columns, depth).value_or(encoding);
    }
    const Dims packing = {lanes_, matrices_packed_++, static_cast<std::int64_t>(encoding.format)};
    CellPhase packed = {
        cache_.get<PackedMatrix>(digest_, packing, [&] { return PackedMatrix(columns, depth, std::move(encoding)); }),
        gates, ceil_div(units, lanes_)};
    if (method == Method::Crossed && packed.weights->format() == WeightFormat::Float) {
      packed.crossed = std::make_shared<const CrossedColumns>(*packed.weights);
    }
    return packed;
  }

  CellPhase gate_phase(Weights Gate::*matrix, const GateGroup& group, std::int64_t depth, Method method) {
    std::vector<const Weights*> matrices;
    for (const Gate& gate : std::span(cell_.gates).subspan(group.first, group.count))
      matrices.push_back(&(gate.*matrix));
    CellPhase packed = phase(matrices, cell_.hidden_size, depth, method);
    packed.finish = group.finish;
    packed.first_gate = group.first;
    return packed;
  }

  /// value(gate's number, unit) for every gate, interleaved.
  template <class Function>
  std::vector<float> interleave(const Function& value) const {
    const auto gates = std::ssize(cell_.gates);
    std::vector<float> values(gates * round_up(cell_.hidden_size, lanes_));
    for_each_column(gates, cell_.hidden_size, lanes_, [&](std::int64_t gate, std::int64_t unit, std::int64_t column) {
      values[column] = value(gate, unit);
    });
    return values;
  }

  std::vector<float> interleave(Weights Gate::*vector) const {
    return interleave([&](std::int64_t gate, std::int64_t unit) { return (cell_.gates[gate].*vector).at(unit); });
  }

  const Cell& cell_;
  Digest digest_;
  Precision precision_;
  WeightCache& cache_;
  std::int64_t lanes_ = product_kernels().lanes;
  std::int64_t matrices_packed_ = 0;
};

}  // namespace

std::shared_ptr<const PackedCell> pack_cell(const Cell& cell, CellRows rows, const StepOptions& options) {
  WeightCache unshared;
  WeightCache& cache = options.weights != nullptr ? *options.weights : unshared;
  const Method input = choose_method(cell, rows.input, cell.input_size, options);
  const Method step = choose_step_method(cell, rows.step, options);
  const Dims packing = {product_kernels().lanes, static_cast<std::int64_t>(input), static_cast<std::int64_t>(step)};
  const Digest digest = cell.digest();
  return cache.get<PackedCell>(digest, packing,
                               [&] { return Packer(cell, digest, options.precision, cache).pack(input, step); });
}

void multiply_unpacked(const Cell& cell, const CellPhase& phase, const Product& product, std::int64_t first_vector) {
  const std::int64_t lanes = product_kernels().lanes;
  const std::int64_t first_unit = first_vector / phase.gates * lanes;
  const std::int64_t units = product.vectors / phase.gates * lanes;
  for_each_column(phase.gates, units, lanes, [&](std::int64_t gate, std::int64_t unit, std::int64_t column) {
    const Weights& weights = cell.gates[phase.first_gate + gate].recurrent;
    const std::int64_t depth = first_unit + unit < cell.hidden_size ? cell.output_size() : 0;
    for (std::int64_t row = 0; row < product.rows; ++row) {
      const float* h = product.a.start + product.a.rows[row];
      double sum = product.addend == nullptr ? 0 : product.addend[row * product.addend_stride + column];
      for (std::int64_t k = 0; k < depth; ++k) sum += double{weights.at(first_unit + unit, k)} * h[product.a.depths[k]];
      product.out[row * product.out_stride + column] = static_cast<float>(sum);
    }
  });
}

}  // namespace recurra::cpu
