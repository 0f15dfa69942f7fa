#include "passes/cells/step_roles.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace recurra::cells {
namespace {

constexpr std::size_t kLstmOutputGate = 3;

bool is_gru(const Cell& cell) { return cell.kind == CellKind::Gru || cell.kind == CellKind::GruResetFirst; }

/// Biases may have been added up in another order.
bool nearly_equal(const Row& a, const Row& b) {
  return std::ranges::equal(a, b, [](float x, float y) { return std::abs(x - y) <= 0x1p-22F * (1 + std::abs(x)); });
}

bool same_weights(const Graph& graph, const Value& a, const Value& b) {
  if (!a || !b) return !a && !b;
  return same_elements(a, {a.tensor, b.type, b.view}) &&
         (a.tensor == b.tensor || graph.tensor(a).constant->digest() == graph.tensor(b).constant->digest());
}

/// Whether every gate that `step` has gives its source `own` the weights that `model` gives its source `theirs`.
bool same_products(const Graph& graph, const Step& step, std::size_t own, const Step& model, std::size_t theirs) {
  return std::ranges::equal(step.gates, model.gates, [&](const auto& gate, const auto& model_gate) {
    return !gate || (model_gate && gate->products[own].scale == model_gate->products[theirs].scale &&
                     same_weights(graph, gate->products[own].weights, model_gate->products[theirs].weights));
  });
}

/// A step from zero state does not show all its settings, nor the gates and peepholes that only scale that state.
bool same_but_for_products(const Step& step, const Step& model) {
  const Cell& own = step.settings;
  const Cell& theirs = model.settings;
  const auto visible = [](const Cell& cell) {
    return std::tie(cell.hidden_size, cell.gate_activation, cell.candidate_activation, cell.state_activation,
                    cell.cell_clip);
  };
  const bool hides_kind = is_gru(own) && is_gru(theirs) && !step.previous_h;
  const bool hides_coupling =
      !step.previous_c && own.coupling == Coupling::None && theirs.coupling == Coupling::ForgetFromInput;
  if (visible(own) != visible(theirs) || (own.kind != theirs.kind && !hides_kind) ||
      (own.coupling != theirs.coupling && !hides_coupling) ||
      !nearly_equal(step.candidate_recurrent_bias, model.candidate_recurrent_bias)) {
    return false;
  }
  for (std::size_t index = 0; index < step.gates.size(); ++index) {
    const std::optional<GateSum>& gate = step.gates[index];
    const std::optional<GateSum>& model_gate = model.gates[index];
    if (!gate) continue;
    const bool sees_state = step.previous_c || index == kLstmOutputGate;
    if (!model_gate || !nearly_equal(gate->bias, model_gate->bias) ||
        (sees_state && gate->peephole != model_gate->peephole)) {
      return false;
    }
  }
  return true;
}

/// An LSTM's output times constant weights, if that is its only use. Here `source` is the result.
std::optional<Product> projection_of(const Links& links, const Step& step) {
  if (step.settings.kind != CellKind::Lstm || !links.has_one_use(step.h)) return std::nullopt;
  const Node& reader = links.graph().nodes[links.readers(step.h)[0]];
  const std::int64_t batch = step.h.shape()[0];
  if (!std::holds_alternative<MatMul>(reader.primitive)) return std::nullopt;
  const Value& result = reader.outputs[0];
  const std::optional<View> matrix = result.view.reshaped({batch, result.count() / batch});
  if (!matrix) return std::nullopt;
  const Value projected{result.tensor, result.type, *matrix};
  const std::optional<Product> product = product_of(links, projected);
  if (!product || !same_elements(product->source, step.h)) return std::nullopt;
  return Product{projected, product->weights};
}

/// The position of the source that is `value`, or the number of sources.
std::size_t find_source(const Step& step, const Value& value) {
  return std::ranges::find_if(step.sources, [&](const Value& source) { return same_elements(source, value); }) -
         step.sources.begin();
}

/// Whether the value is an output, or is packed into one.
bool leaves_graph(const Links& links, const Value& value) {
  const Graph& graph = links.graph();
  return graph.tensor(value).role == Role::Output || std::ranges::any_of(links.readers(value), [&](int position) {
           const Node& reader = graph.nodes[position];
           return std::holds_alternative<Copy>(reader.primitive) &&
                  graph.tensor(reader.outputs[0]).role == Role::Output;
         });
}

}  // namespace

std::optional<Use> use_of(const Links& links, const std::shared_ptr<const Step>& step, const Pattern& pattern) {
  const Step& model = *pattern.step;
  if (!same_but_for_products(*step, model)) return std::nullopt;
  Use use{step, pattern, {}, {}, step->h};
  if (pattern.projection) {
    const std::optional<Product> projection = projection_of(links, *step);
    if (!projection || !same_weights(links.graph(), projection->weights, pattern.projection)) return std::nullopt;
    use.h = projection->source;
  }

  std::vector<Value> unused = step->sources;
  for (std::size_t theirs = 0; theirs < model.sources.size(); ++theirs) {
    Value source;
    for (std::size_t own = 0; own < unused.size() && !source; ++own) {
      if (unused[own] && same_products(links.graph(), *step, own, model, theirs)) std::swap(source, unused[own]);
    }
    if (theirs == pattern.recurrent) {
      use.previous_h = source;
    } else if (source) {
      use.inputs.push_back(source);
    } else {
      return std::nullopt;
    }
  }
  const bool all_used = std::ranges::none_of(unused, [](const Value& source) { return static_cast<bool>(source); });
  if (!all_used || use.inputs.empty() || (is_gru(model.settings) && !same_elements(use.previous_h, step->previous_h))) {
    return std::nullopt;
  }
  return use;
}

std::optional<Pattern> pattern_between(const Links& links, const Step& previous,
                                       const std::shared_ptr<const Step>& next) {
  if (!same_elements(previous.c, next->previous_c) || previous.h.shape() != next->h.shape()) return std::nullopt;
  Pattern pattern{next, find_source(*next, previous.h)};
  if (pattern.recurrent < next->sources.size()) return pattern;
  const std::optional<Product> projection = projection_of(links, previous);
  if (!projection) return std::nullopt;
  pattern = {next, find_source(*next, projection->source), projection->weights};
  return pattern.recurrent < next->sources.size() ? std::optional(pattern) : std::nullopt;
}

std::optional<Pattern> pattern_of_lone(const Links& links, const std::shared_ptr<const Step>& step) {
  const CellKind kind = step->settings.kind;
  if (is_gru(step->settings)) {
    return step->previous_h ? std::optional(Pattern{step, find_source(*step, step->previous_h)}) : std::nullopt;
  }
  if (kind == CellKind::Lstm ? !step->previous_c : !leaves_graph(links, step->h)) return std::nullopt;

  // State comes in as an input, with c or next to it. Without a c, it is listed after x.
  const TensorId near =
      step->previous_c ? step->previous_c.tensor : static_cast<TensorId>(links.graph().tensors.size());
  const auto is_input = [&](const Value& source) { return links.graph().tensor(source).role == Role::Input; };
  const auto likelihood = [&](std::size_t index) {
    const Value& source = step->sources[index];
    return std::tuple(is_input(source), -std::abs(source.tensor - near), source.tensor);
  };
  const std::optional<Product> projection = projection_of(links, *step);
  std::optional<Pattern> best;
  for (std::size_t index = 0; index < step->sources.size(); ++index) {
    const Value& source = step->sources[index];
    const bool is_projected = projection && source.shape() == projection->source.shape();
    // A dense layer over two values looks like a plain cell, unless the state goes in and out.
    if ((!is_projected && source.shape() != step->h.shape()) || (kind == CellKind::Rnn && !is_input(source))) continue;
    if (!best || likelihood(index) > likelihood(best->recurrent)) {
      best = Pattern{step, index, is_projected ? projection->weights : Value{}};
    }
  }
  return best;
}

}  // namespace recurra::cells
