#pragma once

#include <cstdint>

#include "graph/builder/recorder.hpp"

// The model's types, on the engine's three elements.

namespace recurra {

/// The values of an integer type or Bool. UInt64's highest does not fit, so it is given as Int64's.
struct IntegerRange {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};
IntegerRange range_of(DataType type);

/// The type of a result that mixes `a` and `b`. They must agree, except that any floats go together.
DataType common_type(DataType a, DataType b);
Value retyped(Value value, DataType type);

/// One ScalarOp as the elements define it, with broadcasting. The result is labelled `type`.
Value map(Recorder& recorder, ScalarOp op, DataType type, const Value& a, const Value& b = {}, const Value& c = {});
/// Brings the element that holds a narrow integer back into its type's range.
Value wrap(Recorder& recorder, const Value& value);
/// Makes UInt64 values compare as their elements do, and is its own inverse. Other types pass through.
Value in_signed_order(Recorder& recorder, const Value& value);

}  // namespace recurra
