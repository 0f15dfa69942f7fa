#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "passes/streams/stream_graph.hpp"

namespace recurra::streams {

/// A block of state whose elements are what one tensor held some frames ago. The three views have one shape.
/// A cell's h is a box with a delay of 1 throughout. In a convolution's cache the delay falls along one axis.
struct Box {
  std::size_t link = 0;
  View region;  ///< In the state.
  TensorId source = kNoTensor;
  View index;  ///< In the source.
  View delay;  ///< Addresses no tensor: what it gives for an element is that element's delay.
  /// A value may enter state more than once, as both a cell's h and the end of a cache. Each copy has a lane of its
  /// own, because streams can start from any state.
  int lane = 0;
};

/// Where each element of state comes from, seen through all the copies that pack, unpack and shift it.
class StateFlow {
 public:
  StateFlow(const Graph& frame, std::span<const StateLink> links);

  /// They cover all state, and no two elements have the same source, lane, index and delay.
  const std::vector<Box>& boxes() const { return boxes_; }
  bool is_state(const Value& value) const { return value && link_of_[value.tensor] >= 0; }
  /// The boxes that a view of state touches, in order.
  std::vector<std::size_t> boxes_under(const Value& state) const;
  /// Whether `state` is, element for element, what `value` was at the frame before.
  bool is_previous(const Value& state, const Value& value) const;

 private:
  std::vector<int> link_of_;  ///< For each tensor.
  std::vector<Box> boxes_;
  std::vector<std::vector<std::uint8_t>> owners_;  ///< The box of each link's elements. Empty with one box a link.
};

}  // namespace recurra::streams
