#include <algorithm>
#include <map>
#include <set>

#include "graph/operations/elementwise.hpp"
#include "graph/views.hpp"
#include "passes/cells/rewriter.hpp"
#include "passes/cells/stages.hpp"
#include "passes/cells/step_roles.hpp"

namespace recurra::cells {
namespace {

using StepPtr = std::shared_ptr<const Step>;

/// From the last to the first. Going backward, the inside of a cell that has matched need not be tried again.
std::vector<StepPtr> find_steps(const Links& links) {
  const Graph& graph = links.graph();
  std::vector<bool> wanted(graph.tensors.size());
  const auto want = [&](const std::vector<Value>& values) {
    for (const Value& value : values) {
      if (value) wanted[value.tensor] = true;
    }
  };
  want(graph.outputs);
  std::vector<StepPtr> steps;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](const Value& output) { return output && wanted[output.tensor]; }))
      continue;
    std::optional<Step> step =
        std::holds_alternative<Map>(node->primitive) ? step_ending_in(links, *node) : std::nullopt;
    if (step && (step->previous_h || step->previous_c)) {
      want(step->sources);
      want({step->previous_c});
      if (step->c) wanted[step->c.tensor] = false;
    } else {
      want(node->inputs);
    }
    if (step) steps.push_back(std::make_shared<Step>(std::move(*step)));
  }
  return steps;
}

/// Steps that follow each other with the same weights share a Pattern, so that their cells are equal.
std::vector<Use> find_uses(const Links& links) {
  const std::vector<StepPtr> steps = find_steps(links);
  std::map<TensorId, std::size_t> step_with_state;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    // The first c of an LSTM also looks like a GRU's first h. The LSTM is found first, and stays.
    step_with_state.emplace((steps[index]->c ? steps[index]->c : steps[index]->h).tensor, index);
  }

  std::vector<std::optional<Use>> uses(steps.size());
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const StepPtr& step = steps[index];
    std::optional<Use>& use = uses[index];
    for (const Value& state : step->previous_c ? std::vector{step->previous_c} : step->sources) {
      const auto previous = step_with_state.find(state.tensor);
      if (previous == step_with_state.end() || uses[previous->second]) continue;
      const std::optional<Pattern> pattern =
          use ? use->pattern : pattern_between(links, *steps[previous->second], step);
      if (!pattern) continue;
      std::optional<Use> before = use_of(links, steps[previous->second], *pattern);
      std::optional<Use> after = use ? use : use_of(links, step, *pattern);
      if (!before || !after || !same_elements(before->h, after->previous_h)) continue;
      uses[previous->second] = std::move(before);
      use = std::move(after);
      break;
    }
    if (const std::optional<Pattern> pattern = use ? std::nullopt : pattern_of_lone(links, step)) {
      use = use_of(links, step, *pattern);
    }
  }

  std::vector<Use> found;
  for (std::optional<Use>& use : uses) {
    if (use) found.push_back(std::move(*use));
  }
  return found;
}

/// The names of the work between a step's sources and its output.
std::vector<std::string_view> origins_of(const Links& links, const Use& use) {
  std::set<int> inside;
  std::vector<Value> pending = {use.h, use.step->h};
  while (!pending.empty()) {
    const Value value = std::move(pending.back());
    pending.pop_back();
    const Node* map = links.written_by<Map>(value);
    if (value.tensor == use.previous_h.tensor || value.tensor == use.step->previous_c.tensor ||
        (map == nullptr && links.written_by<MatMul>(value) == nullptr) || !inside.insert(links.writer(value)).second) {
      continue;
    }
    if (map != nullptr) pending.insert(pending.end(), map->inputs.begin(), map->inputs.end());
  }
  Group covered;
  for (const int position : inside) covered.add(links.graph(), position);
  return covered.origins;
}

Group group_of(const Links& links, const Use& use) {
  Group group{{links.writer(use.h)}, use.inputs, origins_of(links, use)};
  if (use.step->c) group.nodes.push_back(links.writer(use.step->c));
  group.needs.push_back(use.previous_h);
  group.needs.push_back(use.step->previous_c);
  return group;
}

/// Absent if all zeros.
Weights row_weights(Builder& builder, const Row& row) {
  if (std::ranges::count(row, 0) == std::ssize(row)) return {};
  return builder.weights(builder.floats(row, {std::ssize(row)}));
}

Gate gate_of(Rewriter& rewriter, const GateSum& sum, std::size_t recurrent) {
  Builder& builder = rewriter.builder();
  std::vector<Value> matrices;
  for (const ScaledProduct& product : sum.products) {
    const Row& scale = product.scale;
    const Value matrix = rewriter.current(product.weights);
    const bool is_scaled = std::ranges::count(scale, 1) != std::ssize(scale);
    matrices.push_back(is_scaled ? multiply(builder, matrix, builder.floats(scale, {std::ssize(scale), 1})) : matrix);
  }
  Gate gate{
      {}, builder.weights(matrices[recurrent]), row_weights(builder, sum.bias), {}, row_weights(builder, sum.peephole)};
  matrices.erase(matrices.begin() + static_cast<std::ptrdiff_t>(recurrent));
  gate.input = builder.weights(builder.concat(matrices, 1));
  return gate;
}

Cell cell_of(Rewriter& rewriter, const Pattern& pattern) {
  const Step& step = *pattern.step;
  Cell cell = step.settings;
  for (const std::optional<GateSum>& sum : step.gates) {
    cell.gates.push_back(sum ? gate_of(rewriter, *sum, pattern.recurrent) : Gate{});
    if (sum) cell.input_size = cell.gates.back().input.view.shape[1];
  }
  cell.gates.back().recurrent_bias = row_weights(rewriter.builder(), step.candidate_recurrent_bias);
  cell.projection = rewriter.builder().weights(rewriter.current(pattern.projection));
  return cell;
}

void build_step(Rewriter& rewriter, const Group& group, const Use& use, const Cell& cell) {
  std::vector<Value> inputs;
  inputs.reserve(use.inputs.size());
  for (const Value& input : use.inputs) inputs.push_back(rewriter.current(input));
  const CellState initial{rewriter.current(use.previous_h), rewriter.current(use.step->previous_c)};
  const RecurrenceResult result =
      rewriter.recurrence(group, {{{cell}}}, unsqueeze(rewriter.builder().concat(inputs, 1), 0), {}, {&initial, 1});
  rewriter.replace(use.h, select(select(result.y, 2, 0), 0, 0));
  rewriter.replace(use.step->c, result.states[0].c);
}

}  // namespace

Graph replace_spelled_cells(Graph graph, TraceHost& host) {
  const auto is_product = [](const Node& node) { return std::holds_alternative<MatMul>(node.primitive); };
  if (std::ranges::none_of(graph.nodes, is_product)) return graph;
  const Links links(graph);
  std::vector<Use> uses;
  std::vector<Group> groups;
  // A node can stand for one step only, though it may end one cell and lie inside another.
  std::vector<bool> taken(graph.nodes.size());
  for (Use& use : find_uses(links)) {
    Group group = group_of(links, use);
    if (std::ranges::any_of(group.nodes, [&](int position) { return static_cast<bool>(taken[position]); })) continue;
    for (const int position : group.nodes) taken[position] = true;
    groups.push_back(std::move(group));
    uses.push_back(std::move(use));
  }

  std::map<const Step*, Cell> cells;
  return rewrite(graph, host, groups, [&](Rewriter& rewriter, std::size_t index) {
    const Pattern& pattern = uses[index].pattern;
    const auto [entry, is_new] = cells.try_emplace(pattern.step.get());
    if (is_new) entry->second = cell_of(rewriter, pattern);
    build_step(rewriter, groups[index], uses[index], entry->second);
  });
}

}  // namespace recurra::cells
