#pragma once

#include "cpu/expression/elementwise.hpp"

namespace recurra::cpu {

/// An expression over the whole of its values, in the order that suits their memory.
class WholeMap {
 public:
  WholeMap(const Expression& expression, std::span<const Value> values, std::size_t operands);
  static WholeMap copy(const Value& from, const Value& to);

  /// Taken from the start of each thread's scratch memory.
  std::int64_t scratch_bytes() const { return elementwise_.scratch_bytes(); }
  void run(const Context& context, int threads) const;

 private:
  Elementwise elementwise_;
  std::int64_t task_rows_ = 0;
  std::int64_t task_columns_ = 0;
  double task_us_ = 0;
};

}  // namespace recurra::cpu
