#pragma once

#include <memory>

#include "import/common/model.hpp"
#include "recurra/session.hpp"
#include "runtime/device_chooser.hpp"
#include "runtime/fold_cache.hpp"
#include "runtime/plan_cache.hpp"
#include "runtime/signature.hpp"
#include "runtime/variables.hpp"

namespace recurra {

/// What a session shares with the bound calls and streams that are made from it. Thread-safe.
class Engine {
 public:
  Engine(std::shared_ptr<const Model> model, const SessionOptions& options);
  ~Engine();

  /// The cached plan for these arguments, or else a new one with one executable compiled.
  std::shared_ptr<Plan> plan_for(Arguments arguments, Transfers transfers);

  const std::shared_ptr<const Model> model;
  const Signature signature;
  DeviceChooser devices;
  FoldCache folds;
  PlanCache plans;
  Variables variables;
};

}  // namespace recurra
