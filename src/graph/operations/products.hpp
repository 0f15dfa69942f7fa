#pragma once

#include "graph/builder.hpp"

namespace recurra {

/// NumPy's matmul: leading axes broadcast, and a vector has an axis added and dropped again.
Value matmul(Builder& builder, const Value& a, const Value& b);

/// x [..., in] times the transpose of weights [out, in], plus an optional bias that broadcasts to [..., out].
Value linear(Builder& builder, const Value& x, const Value& weights, const Value& bias = {});

}  // namespace recurra
