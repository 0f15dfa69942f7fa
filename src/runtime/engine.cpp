#include "runtime/engine.hpp"

#include <new>

#include "graph/text.hpp"
#include "runtime/array_memory.hpp"
#include "runtime/tracer.hpp"

namespace recurra {
namespace {

constexpr std::int64_t kPlanLimit = 128;
constexpr std::int64_t kPlanByteLimit = std::int64_t{512} << 20;
constexpr std::int64_t kFoldByteLimit = std::int64_t{256} << 20;
constexpr int kMaxThreads = 1024;

BackendOptions backend_options(const SessionOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("expected from 0 (automatic) to {} threads, got {}", kMaxThreads, options.threads);
  }
  return {options.precision, options.storage, options.threads, options.tune, DebugSettings::from_environment()};
}

/// Compiles the plan's first executable. The device may be full only of older plans, so a failure drops those.
std::shared_ptr<Plan> compiled(std::shared_ptr<Plan> plan, PlanCache& older) {
  try {
    const Program::Lease lease(plan->program());
  } catch (const Error&) {
    if (!older.clear()) throw;
    const Program::Lease lease(plan->program());
  }
  return plan;
}

std::shared_ptr<Plan> make_plan(Engine& engine, Arguments arguments, Transfers transfers, std::vector<Guard> answered) {
  Trace trace = Tracer(engine, arguments, std::move(answered)).trace();
  PlacedGraph placed = engine.devices.place(std::move(trace.graph), transfers);
  const std::shared_ptr<Backend> chosen = placed.backend;
  try {
    return compiled(std::make_shared<Plan>(trace, std::move(placed), arguments, transfers), engine.plans);
  } catch (const Error& error) {
    // "auto" was free to take the CPU, so a GPU that is full or unusable is no reason to fail.
    if (chosen == engine.devices.primary()) throw;
    trace = Tracer(engine, arguments, trace.guards).trace();
    placed = place_on(engine.devices.primary(), std::move(trace.graph),
                      text("auto: {} cannot run it: {}", chosen->device().id, error.what()));
    return compiled(std::make_shared<Plan>(trace, std::move(placed), arguments, transfers), engine.plans);
  }
}

}  // namespace

Engine::Engine(std::shared_ptr<const Model> model, const SessionOptions& options)
    : model(std::move(model)),
      signature(*this->model, options.constants),
      devices(options.device, backend_options(options)),
      folds(kFoldByteLimit),
      plans(devices.options().debug.integer("plans", kPlanLimit),
            devices.options().debug.integer("plan_bytes", kPlanByteLimit)),
      variables(*this->model) {}

Engine::~Engine() { release_spare_array_memory(); }

std::shared_ptr<Plan> Engine::plan_for(Arguments arguments, Transfers transfers) {
  // Only the choice of device depends on the copies, so without a choice run() and bind() share their plans.
  if (!devices.is_automatic()) transfers = Transfers::All;
  std::vector<Guard> answered;
  if (auto plan = plans.find(arguments, transfers, answered)) return plan;
  try {
    std::shared_ptr<Plan> plan = make_plan(*this, arguments, transfers, std::move(answered));
    plans.insert(plan);
    return plan;
  } catch (const std::bad_alloc&) {
    plans.clear();
    fail("out of memory while planning for inputs of these shapes");
  }
}

}  // namespace recurra
