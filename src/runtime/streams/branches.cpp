#include "runtime/streams/branches.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace recurra::streams {
namespace {

constexpr std::size_t kMostModels = 32;
/// Answers up to this size get room for every stream at once.
constexpr std::size_t kSmallAnswerBytes = 64;

DataType raw_type(Element element) { return element == Element::I64 ? DataType::Int64 : DataType::Int32; }

}  // namespace

Trace trace_row(Engine& engine, const Call& call, const Row& row, const StateLayout& layout,
                std::span<const Array> state, std::vector<Guard> answered) {
  std::vector<Array> frames;
  std::vector<CallArgument> arguments;
  for (const Source& source : call.sources) {
    arguments.push_back(source.first.present ? CallArgument::of(frames.emplace_back(source.next_frame(row)))
                                             : CallArgument{});
  }
  for (std::size_t index = 0; index < layout.size(); ++index) {
    const StateEntry& entry = layout[index];
    arguments[entry.slot] = {true, entry.type, state[index].data(), entry.shape.count(), entry.shape};
  }
  return Tracer(engine, arguments, std::move(answered)).trace();
}

Trace trace_row(Engine& engine, const Call& call, const Row& row, StateStore& store, std::vector<Guard> answered) {
  const Row alone{.stream = row.stream};
  return trace_row(engine, call, row, store.layout(), store.read({&alone, 1}), std::move(answered));
}

Branches::Branches(Engine& engine, const StateRules& rules, StateStore& store, const Call& call, Trace first)
    : engine_(engine), rules_(rules), store_(store) {
  for (const Source& source : call.sources) shapes_.push_back(source.first.traced_shape());
  if (!first.guards.empty()) others_.reserve(store.memory().streams);
  grow(std::move(first), 0, 0);
}

bool Branches::has_shapes_of(const Call& call) const {
  return std::ranges::equal(call.sources, shapes_, &CallArgument::matches, &Source::first);
}

const Frame& Branches::frame() const { return std::ranges::find(branches_, nullptr, &Branch::probe)->program->frame(); }

bool Branches::is_overgrown() const { return models_ > kMostModels; }

std::size_t Branches::grow(Trace trace, std::size_t depth, std::size_t parent) {
  StateMemory& memory = store_.memory();
  const std::size_t first = branches_.size();
  std::vector<Branch> way;
  const auto add = [&](std::shared_ptr<const Probe> probe, std::unique_ptr<StreamProgram> program) {
    const std::size_t previous = way.empty() ? parent : first + way.size() - 1;
    if (!way.empty()) way.back().children.push_back(previous + 1);
    way.push_back(
        {previous, depth > 0 ? trace.guards[depth - 1].expected : nullptr, std::move(probe), std::move(program)});
  };
  for (; depth < trace.guards.size(); ++depth) {
    const std::shared_ptr<const Probe>& probe = trace.guards[depth].probe;
    Tracer folder(engine_);
    Frame frame(find_recurrences(probe->graph(), folder), probe->slots(), memory.layout, {});
    const auto& backend = probe->is_on_host() && frame.links.empty() ? engine_.devices.host() : memory.backend;
    add(probe, std::make_unique<StreamProgram>(std::move(frame), backend, memory, !probe->is_speculative()));
  }
  const std::vector<std::size_t> next = rules_.outputs_for(memory.layout, trace.graph);
  add(nullptr, std::make_unique<StreamProgram>(Frame(std::move(trace.graph), trace.slots, memory.layout, next),
                                               memory.backend, memory));

  // One call may go more ways than are worth keeping compiled.
  if (++models_ % (2 * kMostModels) == 0) {
    for (const Branch& branch : branches_) branch.program->release_executables();
  }
  std::ranges::move(way, std::back_inserter(branches_));
  waiting_.reserve(branches_.size());
  return first;
}

std::size_t Branches::child_for(std::size_t fork, std::span<const std::byte> answer, const Call& call, const Row& row) {
  for (const std::size_t child : branches_[fork].children) {
    if (std::ranges::equal(branches_[child].answer->bytes(), answer)) return child;
  }
  // The trace is told the answers so far, so it goes this way even where its own rounding would not.
  std::vector<Guard> answered = {{branches_[fork].probe, branches_[fork].probe->keep(answer)}};
  for (std::size_t branch = fork; branch != 0; branch = branches_[branch].parent) {
    answered.push_back({branches_[branches_[branch].parent].probe, branches_[branch].answer});
  }
  std::ranges::reverse(answered);
  const std::size_t depth = answered.size();
  const std::size_t child = grow(trace_row(engine_, call, row, store_, std::move(answered)), depth, fork);
  branches_[fork].children.push_back(child);
  return child;
}

std::span<Row> Branches::take(std::span<Row> rows, const auto& test) {
  others_.clear();
  auto end = rows.begin();
  for (const Row& row : rows) {
    if (test(row)) {
      *end++ = row;
    } else {
      others_.push_back(row);
    }
  }
  std::ranges::copy(others_, end);
  return {rows.begin(), end};
}

void Branches::split(const Call& call, const Group& group) {
  StreamProgram& probe = *branches_[group.branch].program;
  const Value& result = probe.frame().graph.outputs[0];
  const std::size_t bytes = probe.frame().graph.tensor(result).bytes();
  const std::size_t rows = bytes <= kSmallAnswerBytes ? store_.memory().streams : call.rows.size();
  answers_.resize(std::max(answers_.size(), rows * bytes));
  const Sink sink{raw_type(result.element()), answers_.data(), static_cast<std::size_t>(result.count())};
  run_frame(probe, group.rows, {call.sources, {&sink, 1}});

  for (std::span<Row> rest = group.rows; !rest.empty();) {
    const std::span<const std::byte> answer(sink.at(0, rest[0].index), bytes);
    const std::size_t child = child_for(group.branch, answer, call, rest[0]);
    const std::span<Row> same = take(rest, [&](const Row& row) {
      return bytes == 0 || std::memcmp(sink.at(0, row.index), answer.data(), bytes) == 0;
    });
    waiting_.push_back({child, same});
    rest = rest.subspan(same.size());
  }
}

void Branches::route(const Call& call, std::span<Row> rows, bool to_end, RouteVisitor& visitor) {
  waiting_.assign(1, {0, rows});
  while (!waiting_.empty()) {
    Group group = waiting_.back();
    waiting_.pop_back();
    StreamProgram& program = *branches_[group.branch].program;
    if (!branches_[group.branch].probe) {
      visitor.at_model(program, group.rows);
      continue;
    }
    const auto stays_on_its_way = [&](const Row& row) {
      const auto is_steady = [&](std::size_t slot) { return call.sources[slot].is_steady(row); };
      return program.frame().links.empty() && std::ranges::all_of(program.frame().fed, is_steady);
    };
    if (to_end) group.rows = take(group.rows, stays_on_its_way);
    if (group.rows.empty()) continue;
    visitor.at_probe(program, group.rows);
    split(call, group);
  }
}

}  // namespace recurra::streams
