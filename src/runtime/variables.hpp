#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "import/common/model.hpp"
#include "runtime/argument.hpp"

namespace recurra {

/// A variable's first value, in the model's type.
Array initial_value(const Variable& variable);

/// The state that a model carries from one call of a session to the next.
class Variables {
 public:
  explicit Variables(const Model& model);

  void reset();

  /// One call's hold on them. Calls on a model that has variables take turns, and a failed one changes nothing.
  class Turn {
   public:
    /// Fills in the last of `arguments`, which are the variables'.
    Turn(Variables& variables, std::span<CallArgument> arguments);

    /// Where a variable's next value goes.
    void* next(std::size_t variable, const Shape& shape);
    void commit();

   private:
    Variables& variables_;
    std::unique_lock<std::mutex> lock_;
  };

 private:
  const std::vector<Variable>& declared_;
  std::mutex mutex_;
  std::vector<Array> current_;
  std::vector<Array> next_;
};

}  // namespace recurra
