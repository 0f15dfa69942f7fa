#pragma once

#include "graph/builder.hpp"
#include "import/common/control_flow.hpp"
#include "import/onnx/item.hpp"
#include "import/onnx/program.hpp"

namespace recurra::onnx {

/// One trace of a Program: what each slot stands for so far.
class Tracer {
 public:
  Tracer(const Program& program, Builder& builder)
      : program_(program), builder_(builder), items_(program.literals.size()) {}

  /// Lowers a block's steps for these inputs, and gives its outputs. An error names the node.
  Items run(const Block& block, Items inputs);
  /// A stored tensor enters the graph when it is first read, so a branch that is not taken costs nothing.
  const Item& read(Slot slot);

  Builder& builder() { return builder_; }
  TraceBudget& budget() { return budget_; }

 private:
  void lower(const Step& step);
  std::string describe_inputs(const Step& step);

  const Program& program_;
  Builder& builder_;
  Items items_;
  Item nothing_;
  TraceBudget budget_;
};

}  // namespace recurra::onnx
