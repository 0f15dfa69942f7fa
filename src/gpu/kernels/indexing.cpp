#include <algorithm>
#include <bit>

#include "gpu/codegen/terms.hpp"
#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"
#include "graph/views.hpp"

// Gather and Scatter, which share kernels/indices.h.

namespace recurra::gpu {
namespace {

constexpr std::int64_t kMostOwners = 1024;

struct Indexing {
  Value data;      ///< [shape..., indexed...]
  Value elements;  ///< [shape...]: a Gather's result, or a Scatter's updates.
  std::vector<Value> indices;
  IndexRanks ranks;  ///< Of the axes that threads take, then of those that a thread goes through in turn.

  void put_in_order(const Dims& order) {
    reorder(data, order);
    reorder(elements, order);
    reorder(indices, order);
  }

  // Whether four neighbours share their indices, and are a vector on both sides.
  bool in_fours() const {
    const int rank = ranks[0];
    std::int64_t sharing = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const auto varies = [&](const Value& index) { return index.shape()[axis] > 1 && index.view.strides[axis] != 0; };
      if (std::ranges::any_of(indices, varies)) break;
      sharing *= elements.shape()[axis];
    }
    return sharing % 4 == 0 && moves_in_fours(data, ranks, 0) && moves_in_fours(elements, ranks, 0);
  }
};

/// A part of the data that one binding holds, and where it starts along each axis.
struct Window {
  Value data;
  Dims first;
};

void add_windows(const Window& window, int rank, const Capabilities& device, std::vector<Window>& windows) {
  const View& view = window.data.view;
  const auto reach = [&](std::int64_t axis) { return std::abs(view.strides[axis]) * (view.shape[axis] - 1); };
  if (fits_binding(window.data, device) || rank == view.rank()) {
    windows.push_back(window);
    return;
  }
  const std::int64_t axis = std::ranges::max(memory_order(view, rank, view.rank() - rank), {}, reach);
  const std::int64_t half = view.shape[axis] / 2;
  add_windows({slice(window.data, axis, 0, half), window.first}, rank, device, windows);
  Window second = {slice(window.data, axis, half, view.shape[axis] - half), window.first};
  second.first[axis] += half;
  add_windows(second, rank, device, windows);
}

Expression widening(Element element) {
  return {{{ScalarOp::Operand, element}, {ScalarOp::Convert, Element::I64}}, {1}};
}

// A launch for each window, with all that indices.h needs. `data` is the first loader.
std::vector<Launch> indexing_launches(const Indexing& indexing, int width, const Capabilities& device) {
  const int rank = indexing.elements.rank();
  std::vector<Window> windows;
  add_windows({indexing.data, Dims(indexing.data.rank())}, rank, device, windows);
  std::vector<Launch> launches;
  for (const auto& [data, first] : windows) {
    Launch& launch = launches.emplace_back(Launch{.threads = usual_threads(device), .reports_failures = true});
    use_elements(launch, data.element());
    launch.files.emplace_back("gpu/kernels/indices.h");
    launch.constants.emplace_back("WIDTH", width);
    const std::int64_t count = indexing.elements.view.axes(0, indexing.ranks[0]).count();
    add_argument(launch, "count", count);
    launch.groups[0] = ceil_div(count / width, launch.threads);
    launch.loaders.push_back({"data", data, indexing.ranks});
    NameList& axes = launch.name_lists.emplace_back(NameList{"FOR_EACH_AXIS", {}});
    int axis = rank;
    for (const Value& index : indexing.indices) {
      const std::string& name = axes.members.emplace_back(text("axis{}", axis - rank));
      launch.loaders.push_back({name, index, indexing.ranks});
      launch.formulas.push_back({name, {index}, widening(index.element()), {}, indexing.ranks});
      add_argument(launch, name + "_origin", index.view.offset);
      add_argument(launch, name + "_size", indexing.data.shape()[axis]);
      add_argument(launch, name + "_first", first[axis]);
      add_argument(launch, name + "_count", data.shape()[axis]);
      add_argument(launch, name + "_stride", data.view.strides[axis++]);
    }
  }
  return launches;
}

double moving_us(const Value& elements, const Capabilities& device) {
  return device.launch_us + 2 * kLoadLatencyUs + 3 * traffic_us({&elements, 1}, device);
}

void emit_gather(const Node& node, const Target& target, Schedule& schedule) {
  const Value& result = node.outputs[0];
  Indexing indexing = {node.inputs[0], result, {node.inputs.begin() + 1, node.inputs.end()}, {result.rank(), 0}};
  indexing.put_in_order(memory_order(result.view, 0, result.rank()));
  const bool in_fours = indexing.in_fours();
  for (Launch& launch : indexing_launches(indexing, in_fours ? 4 : 1, target.device)) {
    launch.files.emplace_back("gpu/kernels/gather.kernel");
    launch.storers.push_back(
        {"result", indexing.elements, {result.rank()}, {}, {}, result.element(), in_fours, !in_fours});
    launch.estimate_us = moving_us(result, target.device);
    schedule.launch(std::move(launch));
  }
}

// Updates can meet only along axes that do not move in the target. Those go last, in their own order.
Indexing scatter_indexing(const Node& node) {
  const auto& [view, combine] = std::get<Scatter>(node.primitive);
  const Value& updates = node.inputs[1];
  const Value data = {node.outputs[0].tensor, node.outputs[0].type, view};
  Dims order = memory_order(updates.view, 0, updates.rank());
  auto meeting = order.end();
  if (combine != Combine::Replace) {
    meeting =
        std::stable_partition(order.begin(), order.end(), [&](auto axis) { return data.view.strides[axis] != 0; });
    std::sort(meeting, order.end());
  }
  const auto parallel = static_cast<int>(meeting - order.begin());
  Indexing indexing = {
      data, updates, {node.inputs.begin() + 2, node.inputs.end()}, {parallel, updates.rank() - parallel}};
  indexing.put_in_order(order);
  return indexing;
}

struct Turns {
  std::int64_t count = 1;
  std::int64_t owners = 1;

  double us(std::int64_t turns) const { return static_cast<double>(turns) * kLoadLatencyUs * (owners > 64 ? 0.3 : 2); }
};

Turns turns_of(const Indexing& indexing, const Capabilities& device) {
  const std::int64_t turns = index_axes(indexing.elements.view, indexing.ranks, 1).count();
  const std::int64_t idle = resident_threads(device) / 4 * turns / std::max<std::int64_t>(1, indexing.elements.count());
  const std::int64_t owners = std::clamp<std::int64_t>(std::min(idle, turns / 8), 1, kMostOwners);
  return {turns, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(owners)))};
}

void emit_scatter(const Node& node, const Target& target, Schedule& schedule) {
  const Indexing indexing = scatter_indexing(node);
  if (indexing.elements.count() == 0) return;
  const Combine combine = std::get<Scatter>(node.primitive).combine;
  const bool guards_state = target.graph.tensor(indexing.data).role == Role::Persistent;
  const int width = combine == Combine::Replace && indexing.in_fours() ? 4 : 1;
  const Turns turns = turns_of(indexing, target.device);
  for (Launch& launch : indexing_launches(indexing, width, target.device)) {
    launch.files.emplace_back("gpu/kernels/scatter.kernel");
    launch.constants.insert(launch.constants.end(),
                            {{"COMBINE", static_cast<int>(combine)}, {"GUARDS_STATE", guards_state}});
    launch.groups[0] = ceil_div(indexing.elements.count() / turns.count / width * turns.owners, launch.threads);
    launch.loaders[0].written = true;
    launch.loaders.push_back({"updates", indexing.elements, indexing.ranks});
    launch.shared.push_back({"has_failed", "uint", 1});
    add_argument(launch, "owner_shift", std::countr_zero(static_cast<std::uint64_t>(turns.owners)));
    for (std::int64_t first = 0; first < turns.count; first += kLongestLoop) {
      const std::int64_t end = std::min(turns.count, first + kLongestLoop);
      Launch stretch = launch;
      add_argument(stretch, "first_turn", first);
      add_argument(stretch, "end_turn", end);
      stretch.estimate_us = moving_us(indexing.elements, target.device) + turns.us(end - first);
      schedule.launch(std::move(stretch));
    }
  }
}

}  // namespace

std::vector<Candidate> gather_candidates(const Node& node, const Target& target) {
  const double estimate = moving_us(node.outputs[0], target.device);
  return {{"threads", {}, {}, estimate, false, [&](Schedule& schedule) { emit_gather(node, target, schedule); }}};
}

std::vector<Candidate> scatter_candidates(const Node& node, const Target& target) {
  const Turns turns = turns_of(scatter_indexing(node), target.device);
  const double estimate = moving_us(node.inputs[1], target.device) + turns.us(turns.count);
  return {{"threads", {}, {}, estimate, false, [&](Schedule& schedule) { emit_scatter(node, target, schedule); }}};
}

}  // namespace recurra::gpu
