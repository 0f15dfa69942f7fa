#pragma once

#include <vector>

#include "graph/builder/recorder.hpp"

namespace recurra {

/// A new tensor, put together from boxes by one Copy. The boxes must cover it once.
class Assembly {
 public:
  Assembly(Recorder& recorder, DataType type, View layout);

  /// Puts `piece` with its first element at `start`.
  void place(const Value& piece, const Dims& start);
  /// Takes everything outside a box from `background`, which has the new tensor's shape.
  void place_around(Value background, const Dims& start, const Dims& sizes);
  Value finish();

 private:
  Recorder& recorder_;
  DataType type_;
  View layout_;
  std::vector<Value> sources_;
  std::vector<Value> places_;
};

}  // namespace recurra
