#include "import/onnx/item.hpp"

#include "graph/text.hpp"

namespace recurra::onnx {

Sequence::Sequence(std::vector<Value> tensors)
    : store_(std::make_shared<std::vector<Value>>(std::move(tensors))), size_(store_->size()) {}

Sequence Sequence::appended(const Value& tensor) const {
  Sequence longer = size_ == store_->size() ? *this : Sequence({tensors().begin(), tensors().end()});
  longer.store_->push_back(tensor);
  ++longer.size_;
  return longer;
}

const Value& Item::as_tensor() const {
  if (!tensor) fail("expected a tensor, got {}", describe(*this));
  return tensor;
}

std::string describe(const Item& item) {
  if (item.tensor) return text("{}{}", type_name(item.tensor.type), to_string(item.tensor.shape()));
  return item.sequence ? text("a sequence of {}", item.sequence->tensors().size()) : "nothing";
}

}  // namespace recurra::onnx
