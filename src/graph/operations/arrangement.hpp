#pragma once

#include <cstdint>
#include <span>

#include "graph/builder.hpp"

// Operations that make tensors or move elements about, with no arithmetic on them.

namespace recurra {

/// A constant of one value, which takes no memory.
Value filled(Builder& builder, DataType type, const Dims& shape, double value);
/// 0, 1, ..., count - 1.
Value iota(Builder& builder, std::int64_t count, DataType type = DataType::Int64);
/// From `start` up to but not including `limit`. The three scalars are read on the host.
Value range(Builder& builder, const Value& start, const Value& limit, const Value& step);
/// A vector along `axis` of a tensor of `rank` axes, ready to broadcast. A single element serves for all.
Value along_axis(Builder& builder, const Value& vector, std::int64_t axis, int rank);

/// Joins values of one shape along a new axis.
Value stack(Builder& builder, std::span<const Value> values, std::int64_t axis);
Value tile(Builder& builder, const Value& x, const Dims& repeats);

/// NumPy's modes. Reflect leaves out the edge element and Symmetric repeats it.
enum class PadMode : std::uint8_t { Constant, Reflect, Symmetric, Edge, Wrap };
/// An amount for each axis. A negative one crops first, and any may exceed the axis. An absent `fill` is zero.
Value pad(Builder& builder, const Value& x, const Dims& before, const Dims& after, PadMode mode,
          const Value& fill = {});

/// How the channels of a block are numbered: ONNX's "DCR" (and TFLite's), or ONNX's "CRD".
enum class BlockOrder : std::uint8_t { ChannelsInnermost, ChannelsOutermost };
/// x is [batch, spatial..., channels] in all four.
Value depth_to_space(Builder& builder, const Value& x, std::int64_t block,
                     BlockOrder order = BlockOrder::ChannelsInnermost);
Value space_to_depth(Builder& builder, const Value& x, std::int64_t block,
                     BlockOrder order = BlockOrder::ChannelsInnermost);
/// TensorFlow's pair, without their padding and cropping. `blocks` has a size for each leading spatial axis.
Value space_to_batch(Builder& builder, const Value& x, const Dims& blocks);
Value batch_to_space(Builder& builder, const Value& x, const Dims& blocks);

}  // namespace recurra
