#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "gpu/schedule/candidate.hpp"

namespace recurra::gpu {

/// Workgroup sizes to try, the likeliest first.
constexpr std::array<int, 4> kGroupSizes = {256, 128, 512, 64};
/// The first of kGroupSizes that the device takes.
int usual_threads(const Capabilities& device);

/// No thread loops longer. It bounds a launch's time and a sum's rounding, and lavapipe ends loops at 65,535 turns.
constexpr std::int64_t kLongestLoop = 4096;
/// The time of a load that the next instruction waits for.
constexpr double kLoadLatencyUs = 0.3;
/// How many threads run at once.
inline std::int64_t resident_threads(const Capabilities& device) { return std::int64_t{1024} * device.compute_units; }

/// The time to move each element of `values` once, however often it is addressed.
double traffic_us(std::span<const Value> values, const Capabilities& device);
double traffic_us(const Node& node, const Capabilities& device);
double arithmetic_us(const Expression& expression, std::int64_t count, const Capabilities& device);

/// Axes [first, first + count) of a view, from the longest stride to the shortest, with broadcasts first.
Dims memory_order(const View& view, int first, int count);
/// Puts the axes that `order` lists where the lowest of them is, in that order.
void reorder(Value& value, const Dims& order);
void reorder(std::span<Value> values, const Dims& order);
/// The shortest stride that moves among axes [first, first + count). The largest number if none does.
std::int64_t shortest_stride(const View& view, int first, int count);

void add_argument(Launch& launch, std::string name, std::int64_t word);
/// Adds kernels/elements.h and what it needs.
void use_elements(Launch& launch, Element element);
/// Adds kernels/lanes.h, and sets the grid.
void use_lanes(Launch& launch, std::int64_t items, int lanes, bool lanes_are_neighbours);
Combine combine_of(Reduction reduction);
/// The type to ask Schedule::scratch for.
DataType type_holding(Element element);

}  // namespace recurra::gpu
