#pragma once

#include <span>

#include "graph/text.hpp"
#include "runtime/engine.hpp"
#include "runtime/stack_vector.hpp"

namespace recurra {

/// Hands out the buffers that a caller has named, once each is checked against its output.
class CallersBuffers final : public OutputAllocator {
 public:
  CallersBuffers(const Engine& engine, std::span<const OutputBuffer> buffers) : buffers_(engine.model->outputs.size()) {
    buffers_.resize(engine.model->outputs.size());
    for (const OutputBuffer& buffer : buffers) {
      const OutputBuffer*& entry = buffers_[engine.signature.output_index(buffer.name)];
      if (entry != nullptr) fail("output {:?} has two buffers", buffer.name);
      entry = &buffer;
    }
  }

  void* allocate(std::size_t output, DataType type, const Shape& shape) override {
    if (buffers_[output] == nullptr) return nullptr;
    check_buffer(*buffers_[output], type, shape);
    return buffers_[output]->data;
  }

 private:
  StackVector<const OutputBuffer*> buffers_;
};

}  // namespace recurra
