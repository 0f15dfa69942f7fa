#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"

namespace recurra::onnx {

/// An immutable list of tensors. It exists only while tracing.
class Sequence {
 public:
  explicit Sequence(std::vector<Value> tensors = {});

  /// Valid until a sequence that shares them is appended to.
  std::span<const Value> tensors() const { return {store_->data(), size_}; }
  /// Shares the tensors where it can, so that a loop that appends takes linear time.
  Sequence appended(const Value& tensor) const;

 private:
  std::shared_ptr<std::vector<Value>> store_;
  std::size_t size_;
};

/// What a name stands for in a trace: a tensor, a sequence, or nothing (an empty optional, or an input left out).
struct Item {
  Item() = default;
  Item(Value given) : tensor(std::move(given)) {}       // NOLINT(google-explicit-constructor)
  Item(Sequence given) : sequence(std::move(given)) {}  // NOLINT(google-explicit-constructor)

  bool empty() const { return !tensor && !sequence; }
  /// Fails if it is no tensor.
  const Value& as_tensor() const;

  Value tensor;
  std::optional<Sequence> sequence;
};

using Items = std::vector<Item>;

/// "float32[2, 3]", "a sequence of 4" or "nothing".
std::string describe(const Item& item);

}  // namespace recurra::onnx
