#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/streams/call.hpp"
#include "runtime/streams/state_store.hpp"
#include "runtime/tracer.hpp"

namespace recurra::streams {

/// What is done with rows once it is known which way they go.
class RouteVisitor {
 public:
  virtual ~RouteVisitor() = default;
  virtual void at_probe(StreamProgram& /*probe*/, std::span<const Row> /*rows*/) {}
  virtual void at_model(StreamProgram& model, std::span<Row> rows) = 0;
};

/// The traces of a model for feeds of one set of shapes, as a tree. A fork has the probe of a guard, and a way on
/// for each value that it has given. Streams that go the same way run together.
class Branches {
 public:
  /// `first` was traced for the feeds of `call`.
  Branches(Engine& engine, const StateRules& rules, StateStore& store, const Call& call, Trace first);

  bool has_shapes_of(const Call& call) const;
  /// The first trace.
  const Frame& frame() const;
  /// Whether it has grown so large that it had better be started anew.
  bool is_overgrown() const;

  /// Sorts `rows` by the way that their next frame goes, and visits each group. With `to_end`, rows whose later
  /// frames might go another way are left out. It reorders the rows.
  void route(const Call& call, std::span<Row> rows, bool to_end, RouteVisitor& visitor);

 private:
  struct Branch {
    std::size_t parent = 0;
    ConstantPtr answer;                  ///< What the parent's probe gives on the way here.
    std::shared_ptr<const Probe> probe;  ///< Null at the end of a way, where the program is the model.
    std::unique_ptr<StreamProgram> program;
    std::vector<std::size_t> children;
  };
  struct Group {
    std::size_t branch;
    std::span<Row> rows;
  };

  /// Adds the guards of `trace` from number `depth` on, and its model. Returns the first new branch.
  std::size_t grow(Trace trace, std::size_t depth, std::size_t parent);
  std::size_t child_for(std::size_t fork, std::span<const std::byte> answer, const Call& call, const Row& row);
  void split(const Call& call, const Group& group);
  /// Moves the rows that pass `test` to the front, in order, and returns them.
  std::span<Row> take(std::span<Row> rows, const auto& test);

  Engine& engine_;
  const StateRules& rules_;
  StateStore& store_;
  std::vector<std::optional<Shape>> shapes_;
  std::deque<Branch> branches_;
  std::size_t models_ = 0;
  // Kept between calls, so that a warm one allocates nothing.
  std::vector<Group> waiting_;
  std::vector<std::byte> answers_;
  std::vector<Row> others_;
};

/// Traces the model for a row's next frame, with `state` for the entries of `layout`.
Trace trace_row(Engine& engine, const Call& call, const Row& row, const StateLayout& layout,
                std::span<const Array> state, std::vector<Guard> answered = {});
/// The same, with the state that the row has.
Trace trace_row(Engine& engine, const Call& call, const Row& row, StateStore& store, std::vector<Guard> answered = {});

}  // namespace recurra::streams
