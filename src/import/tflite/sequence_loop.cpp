#include "import/tflite/sequence_loop.hpp"

#include <algorithm>

#include "graph/operations/arrangement.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/common/control_flow.hpp"
#include "import/common/limits.hpp"
#include "import/common/rolled_cell.hpp"
#include "import/tflite/loop_flow.hpp"

namespace recurra::tflite {
namespace {

constexpr Counted kTrip = {0, 1};

/// Whether the body hands an input on unchanged.
bool is_kept(const Subgraph& body, std::size_t slot) { return body.inputs[slot] == body.outputs[slot]; }

/// The inputs that are constant integers and stay so, or that count up by one.
std::vector<CountedList> find_counters(Builder& builder, const Subgraph& body, std::span<const Value> inputs) {
  std::vector<CountedList> lists(inputs.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    const Value& input = inputs[slot];
    if (input.type != DataType::Int32 || input.count() > kMostCounted || !builder.is_constant(input)) continue;
    if (is_kept(body, slot) || input.count() == 1) lists[slot] = to_counted(builder.read_integers(input));
    if (!is_kept(body, slot) && !lists[slot].empty()) lists[slot][0].slope = 1;
  }
  return lists;
}

/// For how many trips a condition holds, if it is made of comparisons of counters with limits.
std::optional<std::int64_t> count_trips(const LoopFlow& flow, int condition, bool may_join = true) {
  if (const Operator* both = may_join ? flow.written_by(condition, "LOGICAL_AND", 2) : nullptr) {
    const auto first = count_trips(flow, both->inputs[0], false);
    const auto second = count_trips(flow, both->inputs[1], false);
    return first && second ? std::min(first, second) : std::nullopt;
  }
  const Operator* less = flow.written_by(condition, "LESS", 2);
  if (less == nullptr) return std::nullopt;
  const CountedList& counter = flow.counted(less->inputs[0]);
  const CountedList& limit = flow.counted(less->inputs[1]);
  if (counter.size() != 1 || limit.size() != 1 || counter[0].slope != 1 || limit[0].slope != 0) return std::nullopt;
  return limit[0].base - counter[0].base;
}

/// An input in which the trips collect an item: each in its own row, or all in the only one.
struct Collection {
  std::size_t slot;
  int item;
};

/// What each input of the body is for.
class Roles {
 public:
  Roles(const Subgraph& body, const LoopFlow& flow, std::span<const Value> inputs, std::int64_t trips)
      : body_(body), flow_(flow), inputs_(inputs), trips_(trips) {}

  /// False if any has no role. That includes one that was taken for a counter, and is none.
  bool assign() {
    for (std::size_t slot = 0; slot < inputs_.size(); ++slot) {
      const CountedList& now = flow_.counted(body_.inputs[slot]);
      if (is_kept(body_, slot)) continue;
      if (!now.empty()) {
        if (flow_.counted(body_.outputs[slot]) != CountedList{{now[0].base + 1, 1}}) return false;
        counters.push_back(slot);
      } else if (!is_plain(body_.inputs[slot]) || inputs_[slot].type != DataType::Float32) {
        return false;
      } else if (const std::optional<int> item = collected_item(slot)) {
        collections.push_back({slot, *item});
      } else {
        states.push_back(slot);
      }
    }
    return std::ranges::any_of(body_.operators, [this](const Operator& op) { return takes_frame(op); });
  }

  std::vector<std::size_t> counters;
  std::vector<std::size_t> states;
  std::vector<Collection> collections;
  std::size_t sequence = 0;
  int frame = kAbsent;

 private:
  bool is_plain(int tensor) const { return body_.tensors[tensor].source->type() == file::TensorType::FLOAT32; }

  /// Whether a list is `first`, then only `rest`.
  static bool is_list(const CountedList& list, Counted first, std::int64_t rest) {
    return !list.empty() && list[0] == first &&
           std::count(list.begin() + 1, list.end(), Counted{rest}) + 1 == std::ssize(list);
  }

  bool takes_frame(const Operator& op) {
    const auto& options = op.options<file::Gather>();
    if (op.outputs.size() != 1 || flow_.written_by(op.outputs[0], "GATHER", 2) == nullptr) return false;
    const std::optional<std::size_t> slot = flow_.slot_of(op.inputs[0]);
    const std::optional<std::size_t> index = flow_.slot_of(op.inputs[1]);
    if (!slot || !index || !is_kept(body_, *slot) || inputs_[*index].rank() != 0 ||
        flow_.counted(op.inputs[1]) != CountedList{kTrip} || options.axis() != 0 || options.batch_rank() != 0 ||
        !is_plain(op.inputs[0]) || !is_plain(op.outputs[0])) {
      return false;
    }
    sequence = *slot;
    frame = op.outputs[0];
    const Value& frames = inputs_[sequence];
    return frames.type == DataType::Float32 && frames.rank() > 0 && frames.shape()[0] >= trips_ && frames.count() > 0;
  }

  bool is_slice(int tensor, int whole, Counted start, Counted size) const {
    const Operator* op = flow_.written_by(tensor, "SLICE", 3);
    return op != nullptr && is_plain(tensor) && op->inputs[0] == whole &&
           is_list(flow_.counted(op->inputs[1]), start, 0) && is_list(flow_.counted(op->inputs[2]), size, -1);
  }

  /// Converters put an item in its row by DYNAMIC_UPDATE_SLICE, or between two slices of the rest.
  std::optional<int> collected_item(std::size_t slot) const {
    const int whole = body_.inputs[slot];
    const std::int64_t rows = inputs_[slot].rank() > 0 ? inputs_[slot].shape()[0] : 0;
    int next = body_.outputs[slot];
    if ((rows != trips_ && rows != 1) || !is_plain(next)) return std::nullopt;
    const Counted row = rows == 1 ? Counted{} : kTrip;
    if (const Operator* cast = flow_.written_by(next, "CAST", 1)) next = cast->inputs[0];
    if (!is_plain(next)) return std::nullopt;

    const Operator* update = flow_.written_by(next, "DYNAMIC_UPDATE_SLICE", 3);
    if (update != nullptr && update->inputs[0] == whole && is_list(flow_.counted(update->inputs[2]), row, 0)) {
      return update->inputs[1];
    }
    const Operator* join = flow_.written_by(next, "CONCATENATION", 3);
    if (join == nullptr) return std::nullopt;
    const auto& options = join->options<file::Concatenation>();
    const bool replaces_row = options.axis() == 0 && options.activation() == file::Fused::NONE &&
                              is_slice(join->inputs[0], whole, {}, row) &&
                              is_slice(join->inputs[2], whole, {1, row.slope}, {-1});
    return replaces_row ? std::optional(join->inputs[1]) : std::nullopt;
  }

  const Subgraph& body_;
  const LoopFlow& flow_;
  std::span<const Value> inputs_;
  std::int64_t trips_;
};

/// The part of the body that leads from the frame and the states to the next states and the items. The inputs that it
/// needs beyond those must be constants, such as weights, and become its own.
std::optional<Subgraph> cell_part(Builder& builder, const Subgraph& body, const Roles& roles,
                                  std::span<const Value> inputs) {
  Subgraph cell = {body.tensors, {roles.frame}};
  for (const std::size_t slot : roles.states) {
    cell.inputs.push_back(body.inputs[slot]);
    cell.outputs.push_back(body.outputs[slot]);
  }
  for (const Collection& collection : roles.collections) cell.outputs.push_back(collection.item);

  std::vector<bool> needed(body.tensors.size());
  for (const int output : cell.outputs) needed[output] = true;
  for (auto op = body.operators.rbegin(); op != body.operators.rend(); ++op) {
    if (std::ranges::none_of(op->outputs, [&](int output) { return needed[output] && output != roles.frame; }))
      continue;
    cell.operators.push_back(*op);
    for (const int input : op->inputs) {
      if (input != kAbsent) needed[input] = true;
    }
  }
  std::ranges::reverse(cell.operators);

  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (!needed[body.inputs[slot]] || std::ranges::count(roles.states, slot) > 0) continue;
    Tensor& tensor = cell.tensors[body.inputs[slot]];
    const Value& input = inputs[slot];
    if (!is_kept(body, slot) || !builder.is_constant(input) || input.type != tensor.type() || tensor.quantization) {
      return std::nullopt;
    }
    tensor.shape = input.shape();
    tensor.constant = builder.graph().tensor(builder.dense(input)).constant;
    if (!tensor.constant) return std::nullopt;
  }
  return cell;
}

}  // namespace

std::optional<std::vector<Value>> roll_sequence_loop(Operation& op) {
  Builder& builder = op.builder;
  Tracer& tracer = op.tracer;
  const Subgraph& condition = tracer.program.subgraphs.at(op.source.subgraphs[0]);
  const Subgraph& body = tracer.program.subgraphs.at(op.source.subgraphs[1]);
  const std::vector<Value> inputs = op.inputs();
  if (body.inputs.size() != inputs.size() || body.outputs.size() != inputs.size()) return std::nullopt;

  const std::vector<CountedList> known = find_counters(builder, body, inputs);
  const LoopFlow test(condition, known);
  const LoopFlow flow(body, known);
  const std::int64_t trips = count_trips(test, condition.outputs[0]).value_or(0);
  Roles roles(body, flow, inputs, trips);
  if (!test.is_pure() || !flow.is_pure() || trips < 2 || trips > kMaxLoopTrips || !roles.assign()) return std::nullopt;
  const std::optional<Subgraph> cell = cell_part(builder, body, roles, inputs);
  if (!cell) return std::nullopt;

  // One real trip refuses whatever is malformed. The rest are like it if it keeps every type and shape.
  std::vector<Value> results = tracer.call(body, inputs);
  if (!std::ranges::equal(results, inputs, are_alike)) return std::nullopt;

  std::vector<Value> states;
  states.reserve(roles.states.size());
  for (const std::size_t slot : roles.states) states.push_back(inputs[slot]);
  const auto trace_cell = [&](Builder& alone, std::span<const Value> arguments) {
    std::vector<Value> outputs = Tracer{alone, tracer.program}.call(*cell, arguments);
    for (std::size_t index = 0; index < roles.collections.size(); ++index) {
      const Dims row = slice(inputs[roles.collections[index].slot], 0, 0, 1).shape();
      if (outputs[states.size() + index].shape() != row) fail("an item is not one whole row");
    }
    return outputs;
  };
  builder.set_origin(op.source.label);
  const auto rolled = roll_cell(builder, slice(inputs[roles.sequence], 0, 0, trips), states, trace_cell);
  if (!rolled) return std::nullopt;

  for (const std::size_t slot : roles.counters) {
    results[slot] =
        filled(builder, DataType::Int32, inputs[slot].shape(), static_cast<double>(known[slot][0].base + trips));
  }
  for (std::size_t state = 0; state < states.size(); ++state) results[roles.states[state]] = rolled->states[state];
  for (const Collection& collection : roles.collections) {
    const Dims& shape = inputs[collection.slot].shape();
    results[collection.slot] = builder.reshape(slice(rolled->items, 0, trips - shape[0], shape[0]), shape);
  }
  return results;
}

}  // namespace recurra::tflite
