#include "passes/streams/state_flow.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "graph/layout.hpp"

namespace recurra::streams {
namespace {

// State that is larger, more finely cut, or kept for longer than these allow is taken as it stands: the next value
// of its link is then the source of one box.
constexpr std::int64_t kMostElements = std::int64_t{1} << 22;
constexpr std::size_t kMostBoxes = 256;
constexpr int kMostLanes = 4;
constexpr int kMostAttempts = 8;
constexpr std::int64_t kMostHistory = std::int64_t{1} << 22;

struct Origin {
  TensorId tensor = kNoTensor;
  std::int32_t delay = 0;
  std::int64_t index = 0;
  int lane = 0;
  auto operator<=>(const Origin&) const = default;
};
using Origins = std::vector<Origin>;

/// What the view gives for each position, in row-major order.
Dims addresses(const View& view) {
  Dims all;
  all.reserve(view.count());
  for_each_element(view, [&](std::int64_t element) { all.push_back(element); });
  return all;
}

/// For each link, the element that each element of its next value is a copy of.
std::vector<Origins> trace_copies(const Graph& frame, std::span<const StateLink> links) {
  std::vector<char> feeds_state(frame.tensors.size());
  for (const StateLink& link : links) feeds_state[frame.outputs[link.output.value()].tensor] = 1;
  std::vector<const Node*> copies;
  for (auto node = frame.nodes.rbegin(); node != frame.nodes.rend(); ++node) {
    if (!std::holds_alternative<Copy>(node->primitive)) continue;
    const auto is_needed = [&](const Value& output) { return feeds_state[output.tensor] != 0; };
    const auto is_large = [&](const Value& output) { return frame.tensor(output).count > kMostElements; };
    if (std::ranges::none_of(node->outputs, is_needed) || std::ranges::any_of(node->outputs, is_large)) continue;
    copies.push_back(&*node);
    for (const Value& input : node->inputs) feeds_state[input.tensor] = 1;
  }

  std::vector<Origins> tables(frame.tensors.size());
  const auto origin = [&](TensorId tensor, std::int64_t index) {
    return tables[tensor].empty() ? Origin{tensor, 0, index} : tables[tensor][index];
  };
  for (auto copy = copies.rbegin(); copy != copies.rend(); ++copy) {
    for (std::size_t piece = 0; piece < (*copy)->inputs.size(); ++piece) {
      const Value& input = (*copy)->inputs[piece];
      const Value& output = (*copy)->outputs[piece];
      const Dims from = addresses(input.view);
      const Dims to = addresses(output.view);
      tables[output.tensor].resize(frame.tensor(output).count);
      for (std::size_t at = 0; at < to.size(); ++at) tables[output.tensor][to[at]] = origin(input.tensor, from[at]);
    }
  }
  std::vector<Origins> next;
  for (const StateLink& link : links) {
    const Value& output = frame.outputs[link.output.value()];
    Origins& origins = next.emplace_back(output.count());
    for (std::int64_t index = 0; index < std::ssize(origins); ++index) origins[index] = origin(output.tensor, index);
  }
  return next;
}

void assign_lanes(std::vector<Origins>& origins, const std::vector<int>& link_of) {
  std::vector<Origin*> entering;
  for (Origins& state : origins) {
    for (Origin& origin : state) {
      if (link_of[origin.tensor] < 0) entering.push_back(&origin);
    }
  }
  std::ranges::stable_sort(entering, [](const Origin* a, const Origin* b) { return *a < *b; });
  for (std::size_t at = 1; at < entering.size(); ++at) {
    const Origin& before = *entering[at - 1];
    if (entering[at]->tensor == before.tensor && entering[at]->index == before.index)
      entering[at]->lane = before.lane + 1;
  }
}

/// A link whose elements cannot be followed, if there is one.
using Obstacle = std::optional<std::size_t>;

/// Follows elements that are copied from state to where they entered it, unless one circles for ever.
Obstacle find_delays(std::vector<Origins>& origins, const std::vector<int>& link_of, std::int64_t elements) {
  std::vector<Origin*> chain;
  for (Origins& state : origins) {
    for (Origin& start : state) {
      Origin* end = &start;
      for (; link_of[end->tensor] >= 0; end = &origins[link_of[end->tensor]][end->index]) {
        if (std::ssize(chain) == elements) return &state - origins.data();
        chain.push_back(end);
      }
      end->delay = std::max(end->delay, 1);
      for (Origin known = *end; !chain.empty(); chain.pop_back()) {
        ++known.delay;
        *chain.back() = known;
      }
    }
  }
  return std::nullopt;
}

/// Any state must fit in a few short histories of each source.
Obstacle check_histories(const Graph& frame, const std::vector<Origins>& origins) {
  std::vector<std::pair<Origin, std::size_t>> all;
  for (std::size_t link = 0; link < origins.size(); ++link) {
    for (const Origin& origin : origins[link]) {
      if (origin.lane >= kMostLanes || (origin.delay - 1) * frame.tensors[origin.tensor].count > kMostHistory)
        return link;
      all.emplace_back(origin, link);
    }
  }
  std::sort(all.begin(), all.end());
  const auto repeated = std::ranges::adjacent_find(all, {}, &std::pair<Origin, std::size_t>::first);
  return repeated == all.end() ? Obstacle() : std::next(repeated)->second;
}

/// The largest box that starts at element `first`, grown along the last axis first. Its elements leave `origins`.
Box take_box(Origins& origins, const View& state, std::int64_t first) {
  const Origin start = origins[first];
  const Dims ones(state.rank(), 1);
  const Dims zeros(state.rank(), 0);
  Box box{0,         {ones, state.strides, first}, start.tensor, {ones, zeros, start.index}, {ones, zeros, start.delay},
          start.lane};
  for (int axis = state.rank(); axis-- > 0;) {
    if (state.shape[axis] == 1) continue;
    const std::int64_t stride = state.strides[axis];
    const std::int64_t room = state.shape[axis] - first / stride % state.shape[axis];
    if (room == 1) continue;
    const std::int64_t index_step = origins[first + stride].index - start.index;
    const std::int32_t delay_step = origins[first + stride].delay - start.delay;
    const Dims slab = addresses(box.region);
    std::int32_t size = 1;
    const auto continues = [&](std::int64_t at) {
      const Origin expected{start.tensor, origins[at].delay + size * delay_step, origins[at].index + size * index_step,
                            start.lane};
      return origins[at + size * stride] == expected;
    };
    while (size < room && std::ranges::all_of(slab, continues)) ++size;
    if (size == 1) continue;
    box.region.shape[axis] = box.index.shape[axis] = box.delay.shape[axis] = size;
    box.index.strides[axis] = index_step;
    box.delay.strides[axis] = delay_step;
  }
  for (const std::int64_t at : addresses(box.region)) origins[at].tensor = kNoTensor;
  return box;
}

Obstacle cut_into_boxes(const Graph& frame, std::span<const StateLink> links, std::vector<Origins>& origins,
                        std::vector<Box>& boxes) {
  for (std::size_t link = 0; link < links.size(); ++link) {
    for (std::int64_t first = 0; first < std::ssize(origins[link]); ++first) {
      if (origins[link][first].tensor == kNoTensor) continue;
      if (boxes.size() == kMostBoxes) return link;
      boxes.push_back(take_box(origins[link], frame.inputs[links[link].input].view, first));
      boxes.back().link = link;
    }
  }
  return std::nullopt;
}

std::optional<std::vector<Box>> find_boxes(const Graph& frame, std::span<const StateLink> links,
                                           const std::vector<int>& link_of) {
  std::int64_t elements = 0;
  for (const StateLink& link : links) elements += frame.inputs[link.input].count();
  if (elements > kMostElements) return std::nullopt;
  std::vector<Origins> traced = trace_copies(frame, links);
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    std::vector<Origins> origins = traced;
    std::vector<Box> boxes;
    assign_lanes(origins, link_of);
    Obstacle obstacle = find_delays(origins, link_of, elements);
    if (!obstacle) obstacle = check_histories(frame, origins);
    if (!obstacle) obstacle = cut_into_boxes(frame, links, origins, boxes);
    if (!obstacle) return boxes;
    const TensorId next = frame.outputs[links[*obstacle].output.value()].tensor;
    for (std::int64_t index = 0; Origin & origin : traced[*obstacle]) origin = {next, 0, index++};
  }
  return std::nullopt;
}

}  // namespace

StateFlow::StateFlow(const Graph& frame, std::span<const StateLink> links) : link_of_(frame.tensors.size(), -1) {
  for (int link = 0; link < std::ssize(links); ++link) link_of_[frame.inputs[links[link].input].tensor] = link;
  if (std::optional<std::vector<Box>> boxes = find_boxes(frame, links, link_of_)) {
    boxes_ = std::move(*boxes);
    for (const StateLink& link : links) owners_.emplace_back(frame.inputs[link.input].count());
    for (std::size_t box = 0; box < boxes_.size(); ++box) {
      for (const std::int64_t at : addresses(boxes_[box].region)) owners_[boxes_[box].link][at] = box;
    }
    return;
  }
  for (std::size_t link = 0; link < links.size(); ++link) {
    const Value& next = frame.outputs[links[link].output.value()];
    const View whole = View::dense({next.count()});
    if (next.count() > 0) boxes_.push_back({link, whole, next.tensor, whole, {whole.shape, {0}, 1}});
  }
}

std::vector<std::size_t> StateFlow::boxes_under(const Value& state) const {
  if (state.count() == 0) return {};
  const auto link = static_cast<std::size_t>(link_of_[state.tensor]);
  if (owners_.empty()) return {static_cast<std::size_t>(std::ranges::find(boxes_, link, &Box::link) - boxes_.begin())};

  std::vector<char> touched(boxes_.size());
  for (const std::int64_t at : addresses(without_broadcast(state.view))) touched[owners_[link][at]] = 1;
  std::vector<std::size_t> found;
  for (std::size_t box = 0; box < boxes_.size(); ++box) {
    if (touched[box] != 0) found.push_back(box);
  }
  return found;
}

bool StateFlow::is_previous(const Value& state, const Value& value) const {
  if (!is_state(state) || !value || state.shape() != value.shape()) return false;
  std::map<std::int64_t, std::int64_t> previous;
  for (const std::size_t index : boxes_under(state)) {
    const Box& box = boxes_[index];
    if (box.source != value.tensor || extent(box.delay).highest > 1) return false;
    const Dims from = addresses(box.index);
    const Dims to = addresses(box.region);
    for (std::size_t at = 0; at < to.size(); ++at) previous[to[at]] = from[at];
  }
  return std::ranges::equal(addresses(state.view), addresses(value.view), {},
                            [&](std::int64_t at) { return previous[at]; });
}

}  // namespace recurra::streams
