#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "import/tflite/program.hpp"

namespace recurra::tflite {

/// An integer that is `base` in the first trip of a loop, and grows by `slope` in each.
struct Counted {
  std::int64_t base = 0;
  std::int64_t slope = 0;

  bool operator==(const Counted&) const = default;
};
/// The elements of a tensor, in order. Empty if they are not known.
using CountedList = std::vector<Counted>;

/// Reads the condition or the body of a WHILE for all trips at once.
class LoopFlow {
 public:
  /// `arguments` has what is known of each input. The subgraph must outlive this.
  LoopFlow(const Subgraph& subgraph, std::span<const CountedList> arguments);

  /// Whether each tensor has one value in a trip, and no operator has any effect but its outputs.
  bool is_pure() const { return is_pure_; }
  /// The operator that writes a tensor, if it has this kind and so many inputs.
  const Operator* written_by(int tensor, std::string_view kind, std::size_t inputs) const;
  /// The position of a tensor among the inputs.
  std::optional<std::size_t> slot_of(int tensor) const;
  const CountedList& counted(int tensor) const { return counted_[tensor]; }

 private:
  CountedList count(const Operator& op) const;

  const Subgraph& subgraph_;
  std::vector<const Operator*> writers_;
  std::vector<CountedList> counted_;
  bool is_pure_ = true;
};

/// A constant as a CountedList, if it is a few integers, all far from overflow.
CountedList to_counted(const Dims& numbers);
/// The most elements of a CountedList: one for each axis of a tensor.
constexpr std::int64_t kMostCounted = 8;

}  // namespace recurra::tflite
