#pragma once

#include <cstdint>

// What a model file may ask for. Files are untrusted, so each limit bounds time, memory or stack.
// docs/limits.md states them for users.

namespace recurra {

/// Both formats address a file with 32-bit signed offsets. ONNX's external data is not counted.
constexpr std::int64_t kMaxModelBytes = (std::int64_t{1} << 31) - 1;
/// Axes of a stored or declared tensor.
constexpr int kMaxStoredRank = 32;
/// Elements of a stored tensor.
constexpr std::int64_t kMaxStoredElements = std::int64_t{1} << 32;
/// Branches, loops and function calls inside one another.
constexpr int kMaxNesting = 32;
/// Trips of one loop.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr std::int64_t kMaxLoopTrips = 500;  // Under the fuzzer, reaching the usual limit looks like a hang.
#else
constexpr std::int64_t kMaxLoopTrips = 100'000;
#endif
/// Nodes of an ONNX model once its functions are inlined.
constexpr std::int64_t kMaxModelNodes = 500'000;
/// Operators in a trace, once its loops are unrolled.
constexpr std::int64_t kMaxOperators = 2'000'000;

}  // namespace recurra
