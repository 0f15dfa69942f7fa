#include "passes/cells/step.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "graph/views.hpp"
#include "passes/cells/polynomial.hpp"

namespace recurra::cells {
namespace {

constexpr int kNone = Polynomial::kNone;

struct SpelledGate {
  Activation activation;
  GateSum sum;
};

/// With `complement`, the gate that is one minus the value.
std::optional<SpelledGate> gate_of(const Links& links, const Value& value, const Value& state = {},
                                   bool complement = false) {
  const std::optional<Activated> activated = activation_of(links, value);
  if (!activated) return std::nullopt;
  const ActivationKind kind = activated->activation.kind;
  if (complement && kind != ActivationKind::Sigmoid && kind != ActivationKind::HardSigmoid) return std::nullopt;
  const float sign = complement ? -1 : 1;
  std::optional<GateSum> sum = gate_sum_of(links, {activated->argument}, value.shape()[1], sign * activated->scale,
                                           sign * activated->shift, state);
  if (!sum || sum->products.empty()) return std::nullopt;
  return SpelledGate{activated->activation, std::move(*sum)};
}

/// Stores a gate that has the given activation and the step's sources. The first gate says what those are.
bool set_gate(Step& step, std::size_t index, std::optional<SpelledGate> gate, const Activation& activation) {
  if (!gate || gate->activation != activation || gate->sum.reset) return false;
  std::vector<ScaledProduct>& products = gate->sum.products;
  if (step.sources.empty()) {
    for (const ScaledProduct& product : products) step.sources.push_back(product.source);
  }
  if (products.size() != step.sources.size()) return false;
  for (auto place = products.begin(); place != products.end(); ++place) {
    const Value& source = step.sources[place - products.begin()];
    const auto found =
        std::find_if(place, products.end(), [&](const Product& p) { return same_elements(p.source, source); });
    if (found == products.end()) return false;
    std::iter_swap(place, found);
  }
  step.gates[index] = std::move(gate->sum);
  return true;
}

/// Calls `match` with each way to give `Roles` roles to the variables, until one gives a step. Spare roles get kNone.
template <std::size_t Roles, class Match>
std::optional<Step> try_roles(const Polynomial& polynomial, const Match& match) {
  if (polynomial.variables().size() > Roles) return std::nullopt;
  std::array<int, Roles> roles;
  const int spare = static_cast<int>(Roles - polynomial.variables().size());
  for (int role = 0; role < static_cast<int>(Roles); ++role) roles[role] = std::max(kNone, role - spare);
  do {
    if (std::optional<Step> step = match(roles)) return step;
  } while (std::next_permutation(roles.begin(), roles.end()));
  return std::nullopt;
}

/// Completes an LSTM step, which has its output gate, from how its cell state is mixed.
std::optional<Step> with_cell_state(const Links& links, const Step& start, const Polynomial& mix) {
  return try_roles<4>(mix, [&](const std::array<int, 4>& roles) -> std::optional<Step> {
    const auto [input, forget, candidate, state] = roles;
    if (candidate == kNone) return std::nullopt;
    Coupling coupling = Coupling::None;
    if (input == kNone) {
      if (forget == kNone || !mix.is_blend(forget, state, candidate)) return std::nullopt;
      coupling = Coupling::InputFromForget;
    } else if (forget == kNone && state != kNone) {
      if (!mix.is_blend(input, candidate, state)) return std::nullopt;
      coupling = Coupling::ForgetFromInput;
    } else if ((forget != kNone && state == kNone) || !mix.is_two_products(input, candidate, forget, state)) {
      return std::nullopt;
    }

    Step step = start;
    step.settings.coupling = coupling;
    step.previous_c = mix.variable(state);
    for (const int gate : {0, 1}) {
      if (roles[gate] != kNone && !set_gate(step, gate, gate_of(links, mix.variable(roles[gate]), step.previous_c),
                                            step.settings.gate_activation)) {
        return std::nullopt;
      }
    }
    std::optional<SpelledGate> new_content = gate_of(links, mix.variable(candidate));
    if (!new_content) return std::nullopt;
    step.settings.candidate_activation = new_content->activation;
    return set_gate(step, 2, std::move(new_content), step.settings.candidate_activation)
               ? std::optional(std::move(step))
               : std::nullopt;
  });
}

/// h = output * activation(c).
std::optional<Step> lstm_step(const Links& links, const Value& output, const Value& activated_state) {
  const std::optional<Activated> state = activation_of(links, activated_state);
  if (!state || state->scale != 1 || state->shift != 0 || !links.written_by<Map>(state->argument) ||
      !links.is_whole(state->argument)) {
    return std::nullopt;
  }
  Step step{{CellKind::Lstm}, {}, std::vector<std::optional<GateSum>>(4)};
  step.c = state->argument;
  step.settings.state_activation = state->activation;
  const std::optional<Clamp> clamp = clamp_of(links, step.c);
  if (clamp && clamp->low != -clamp->high) return std::nullopt;
  if (clamp) step.settings.cell_clip = clamp->high;

  const std::optional<Polynomial> mix = Polynomial::of(links, clamp ? clamp->value : step.c);
  std::optional<SpelledGate> gate = mix ? gate_of(links, output, step.c) : std::nullopt;
  if (!mix || !gate) return std::nullopt;
  step.settings.gate_activation = gate->activation;
  if (!set_gate(step, 3, std::move(gate), step.settings.gate_activation)) return std::nullopt;
  return with_cell_state(links, step, *mix);
}

/// Finds the product of `sum` whose source is a gate times `h`, has it read h itself, and returns the gate.
Value take_reset_from_source(const Links& links, GateSum& sum, const Value& h) {
  for (ScaledProduct& product : sum.products) {
    const std::optional<Operation> operation = operation_of(links, product.source);
    if (!operation || operation->op != ScalarOp::Mul) continue;
    for (const int side : {0, 1}) {
      if (!same_elements(operation->arguments[side].value, h)) continue;
      product.source = h;
      return operation->arguments[1 - side].value;
    }
  }
  return {};
}

/// Completes a GRU step, which has its update gate, from its candidate.
bool add_gru_candidate(const Links& links, Step& step, SpelledGate candidate) {
  const Value& h = step.previous_h;
  GateSum& sum = candidate.sum;
  step.candidate_recurrent_bias.resize(sum.bias.size());
  Value reset = std::exchange(sum.reset, {});
  if (reset) {
    const std::optional<GateSum> behind = gate_sum_of(links, sum.behind_reset, std::ssize(sum.bias));
    if (!behind || behind->reset || behind->products.size() != (h ? 1 : 0)) return false;
    if (h && !same_elements(behind->products[0].source, h)) return false;
    sum.products.insert(sum.products.end(), behind->products.begin(), behind->products.end());
    step.candidate_recurrent_bias = behind->bias;
  } else if (h) {
    step.settings.kind = CellKind::GruResetFirst;
    reset = take_reset_from_source(links, sum, h);
    if (!reset) return false;
  }
  // Were h also an input, there would be no telling which of its two products the reset gate scales.
  if (h && std::ranges::count_if(step.sources, [&](const Value& source) { return same_elements(source, h); }) != 1) {
    return false;
  }
  step.settings.candidate_activation = candidate.activation;
  return (!reset || set_gate(step, 1, gate_of(links, reset), step.settings.gate_activation)) &&
         set_gate(step, 2, std::move(candidate), step.settings.candidate_activation);
}

std::optional<Step> gru_step(const Links& links, const Polynomial& mix) {
  return try_roles<3>(mix, [&](const std::array<int, 3>& roles) -> std::optional<Step> {
    const auto [update, candidate, state] = roles;
    if (update == kNone || candidate == kNone) return std::nullopt;
    const bool weighs_state = mix.is_blend(update, state, candidate);
    if (!weighs_state && !mix.is_blend(update, candidate, state)) return std::nullopt;
    std::optional<SpelledGate> gate = gate_of(links, mix.variable(update), {}, !weighs_state);
    std::optional<SpelledGate> new_content = gate ? gate_of(links, mix.variable(candidate)) : std::nullopt;
    if (!gate || !new_content) return std::nullopt;

    Step step{{CellKind::Gru}, {}, std::vector<std::optional<GateSum>>(3)};
    step.previous_h = mix.variable(state);
    step.settings.gate_activation = gate->activation;
    const bool matches = set_gate(step, 0, std::move(gate), step.settings.gate_activation) &&
                         add_gru_candidate(links, step, std::move(*new_content));
    return matches ? std::optional(std::move(step)) : std::nullopt;
  });
}

std::optional<Step> step_with_output(const Links& links, const Value& h) {
  if (std::optional<SpelledGate> gate = gate_of(links, h)) {
    Step step{{CellKind::Rnn}, {}, std::vector<std::optional<GateSum>>(1)};
    step.settings.candidate_activation = gate->activation;
    return set_gate(step, 0, std::move(gate), step.settings.candidate_activation) ? std::optional(std::move(step))
                                                                                  : std::nullopt;
  }
  if (const std::optional<Operation> operation = operation_of(links, h); operation && operation->op == ScalarOp::Mul) {
    for (const int side : {0, 1}) {
      if (auto step = lstm_step(links, operation->arguments[side].value, operation->arguments[1 - side].value))
        return step;
    }
  }
  const std::optional<Polynomial> mix = Polynomial::of(links, h);
  return mix ? gru_step(links, *mix) : std::nullopt;
}

}  // namespace

std::optional<Step> step_ending_in(const Links& links, const Node& node) {
  const Value& result = node.outputs[0];
  if (result.element() != Element::F32) return std::nullopt;
  // Any axis may hold the hidden units. One of size 1 is tried only in the usual place.
  for (int axis = result.rank(); axis-- > 0;) {
    const std::int64_t width = result.shape()[axis];
    if (width == 1 && axis + 1 < result.rank()) continue;
    const std::optional<View> matrix = move_axis(result, axis, -1).view.reshaped({result.count() / width, width});
    if (!matrix) continue;
    const Value h{result.tensor, result.type, *matrix};
    if (std::optional<Step> step = step_with_output(links, h)) {
      step->h = h;
      step->settings.hidden_size = width;
      return step;
    }
  }
  return std::nullopt;
}

}  // namespace recurra::cells
