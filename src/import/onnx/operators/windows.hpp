#pragma once

#include <vector>

#include "graph/operations/window.hpp"
#include "import/onnx/call.hpp"

// The attributes that convolutions and pools share. Values are [batch, channels, spatial...].

namespace recurra::onnx {

Dims spatial_sizes(const Value& x);
bool pads_to_same(const Call& call);
/// Windows of these sizes, with the explicit padding only.
std::vector<Window> read_windows(const Call& call, const Dims& sizes);
/// The same with auto_pad applied. x has a spatial axis for each size.
std::vector<Window> windows_over(const Call& call, const Value& x, const Dims& sizes);
/// The length that `positions` places of a window cover, padding included.
std::int64_t spread_length(std::int64_t positions, const Window& window);

}  // namespace recurra::onnx
