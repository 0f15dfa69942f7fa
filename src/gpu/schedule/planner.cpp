#include <algorithm>
#include <set>

#include "gpu/kernels/candidates.hpp"
#include "gpu/schedule/image_storage.hpp"
#include "gpu/schedule/operand_staging.hpp"
#include "gpu/schedule/plan.hpp"
#include "gpu/schedule/recent_launches.hpp"
#include "gpu/schedule/splitting.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

/// Halves of a long node must be estimated at less than this share of it, or splitting would not end.
constexpr double kWorthwhileHalf = 0.8;

bool writes_state(const Node& node, const Graph& graph) {
  return std::holds_alternative<Scatter>(node.primitive) && graph.tensor(node.outputs[0]).role == Role::Persistent;
}

// State is written last where no other node needs it sooner, so that a run which fails has not changed it.
std::vector<const Node*> running_order(const Graph& graph) {
  std::vector<const Node*> order;
  std::vector<const Node*> commits;
  std::set<TensorId> needed_later;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool can_wait = writes_state(*node, graph) && !needed_later.contains(node->outputs[0].tensor) &&
                          std::ranges::none_of(node->inputs, [&](const Value& input) {
                            return input && graph.tensor(input).role == Role::Persistent;
                          });
    (can_wait ? commits : order).push_back(&*node);
    if (can_wait || graph.persistent.empty()) continue;
    for (const auto* values : {&node->inputs, &node->outputs}) {
      for (const Value& value : *values) needed_later.insert(value.tensor);
    }
  }
  order.insert(order.begin(), commits.begin(), commits.end());
  std::ranges::reverse(order);
  return order;
}

class Planner final : public Schedule {
 public:
  Planner(Plan& plan, const PlanRequest& request)
      : plan_(plan), request_(request), rules_(request.rules), recent_(plan) {}

  void run_whole(const Graph& graph) {
    for (const Node* node : running_order(graph)) {
      origins_ = &node->origins;
      place(*node);
      if (!writes_state(*node, graph)) {
        steps_before_commits_ = std::ssize(plan_.steps);
        continue;
      }
      // From here on the run cannot be repeated, so no kernel may ask for that.
      rules_.stall_refusal = "state has been written, so a stalled run could not be repeated";
      plan_.target.may_use_matrix_units = false;
    }
  }

  // Makes an input or output that can be an image one, with a copy between it and a buffer that takes its place.
  void convert_edges(std::vector<Value>& edges, bool are_inputs) {
    const std::int64_t earlier = std::ssize(plan_.steps);
    const std::vector<std::string_view> no_origins;
    origins_ = &no_origins;
    for (Value& edge : edges) {
      if (!is_image(plan_.images, edge.tensor)) continue;
      const Value image = edge;
      edge = add_tensor(image.type, image.shape(), plan_.graph.tensor(image).role);
      plan_.graph.tensors[image.tensor].role = Role::Temporary;
      run(are_inputs ? copy_node(edge, image) : copy_node(image, edge));
    }
    const auto steps = plan_.steps.begin();
    std::rotate(steps + (are_inputs ? 0 : steps_before_commits_), steps + earlier, plan_.steps.end());
    origins_ = nullptr;
  }

  Value scratch(DataType type, Dims shape) override { return add_tensor(type, std::move(shape), Role::Temporary); }

  Value kept(const std::string& key, std::int64_t words) override {
    const auto [entry, is_new] = plan_.kept.try_emplace(key);
    if (is_new) entry->second = scratch(DataType::Int32, {words}).tensor;
    return {entry->second, DataType::Int32, View::dense({words})};
  }

  Value weights(Digest key, DataType type, Dims shape, std::function<void(std::byte*)> pack) override {
    if (const auto known = weight_tensors_.find(key); known != weight_tensors_.end()) {
      return {known->second, type, View::dense(std::move(shape))};
    }
    // Not Role::Constant, which promises that the host has the values.
    Value value = add_tensor(type, std::move(shape), Role::Input);
    weight_tensors_[key] = value.tensor;
    plan_.weights[value.tensor] = {key, std::move(pack)};
    return value;
  }

  void fill(const Value& value, std::uint32_t word) override {
    if (!value || value.count() == 0) return;
    if (!value.view.is_contiguous())
      fail("a fill needs a contiguous value, not strides {}", to_string(value.view.strides));
    const double bytes = static_cast<double>(value.count()) * static_cast<double>(byte_size(value.element()));
    plan_.steps.push_back(
        {.choice = choice_, .estimate_us = bytes / (device().memory_gb_per_s * 1e3), .filled = value, .word = word});
  }

  void launch(Launch launch) override {
    if (std::ranges::count(launch.groups, 0) > 0) return;
    const std::vector<Node> copies_out = stage_surplus_operands(launch, plan_.target, *this);
    if (launch.reports_failures) {
      const unsigned ignored = request_.check_indices ? 0U : 1U << static_cast<unsigned>(Failure::BadIndex);
      launch.arguments.insert(launch.arguments.end(), {{"failure_site", choice_}, {"reported_failures", ~ignored}});
    }
    plan_.steps.emplace_back(recent_.step_of(std::move(launch))).choice = choice_;
    for (const Node& copy : copies_out) run(copy);
  }

  void run(const Node& node) override {
    Node& added = plan_.added_nodes.emplace_back(node);
    if (added.origins.empty()) added.origins = *origins_;
    place(added);
  }

 private:
  const Capabilities& device() const { return plan_.target.device; }

  Value add_tensor(DataType type, Dims shape, Role role) {
    plan_.graph.tensors.push_back({element_of(type), element_count(shape), role});
    return {static_cast<TensorId>(plan_.graph.tensors.size() - 1), type, View::dense(std::move(shape))};
  }

  // `node` outlives the plan's making.
  void place(const Node& node) {
    if (run_in_parts(node, plan_.target, *this)) return;
    Selection selection = select_candidate(node, plan_.target, rules_);
    if (run_in_halves(node, selection.usable[0].estimate_us)) return;
    const int outer = std::exchange(choice_, static_cast<int>(plan_.choices.size()));
    plan_.choices.emplace_back(Choice{&node, std::move(selection)}).selection.winner().emit(*this);
    choice_ = outer;
  }

  // A submission can end only between launches, so no launch may take much longer than one.
  bool run_in_halves(const Node& node, double estimate_us) {
    if (estimate_us <= 2 * submission_budget_us(plan_.target)) return false;
    const auto halves = independent_halves(node);
    if (!halves) return false;
    const double half_us = select_candidate((*halves)[0], plan_.target, rules_).usable[0].estimate_us;
    if (half_us > kWorthwhileHalf * estimate_us) return false;
    for (const Node& half : *halves) run(half);
    return true;
  }

  Plan& plan_;
  const PlanRequest& request_;
  SelectionRules rules_;
  RecentLaunches recent_;
  std::map<Digest, TensorId> weight_tensors_;
  const std::vector<std::string_view>* origins_ = nullptr;
  int choice_ = 0;
  std::int64_t steps_before_commits_ = 0;  // Those after them only write state, and must stay last.
};

}  // namespace

double submission_budget_us(const Target& target) {
  constexpr double kLongestUs = 50'000;
  const auto usual = static_cast<std::int64_t>(std::min(kLongestUs, target.device.watchdog_ms * 1e3 / 20));
  return static_cast<double>(target.options.debug.integer("submission_us", usual));
}

std::unique_ptr<Plan> make_plan(const Graph& graph, const Capabilities& device, const BackendOptions& options,
                                const PlanRequest& request) {
  auto plan = std::make_unique<Plan>(device, options);
  plan->options.storage = request.storage;
  plan->target.may_use_matrix_units = request.may_use_matrix_units;
  plan->graph = {graph.tensors, {}, graph.inputs, graph.outputs, graph.persistent};
  Planner planner(*plan, request);
  planner.run_whole(graph);
  if (request.storage == Storage::Image) {
    plan->images = choose_images(*plan, request.converts_edges);
    planner.convert_edges(plan->graph.outputs, false);
    planner.convert_edges(plan->graph.inputs, true);
  }
  return plan;
}

}  // namespace recurra::gpu
