#pragma once

#include <memory>

#include "gpu/execution/context.hpp"
#include "gpu/schedule/plan.hpp"
#include "gpu/tuning/winners.hpp"

namespace recurra::gpu {

/// Times the most promising candidates of each of the plan's nodes that has no winner yet, and adds the winners.
/// `request` must look its tuned labels up in `winners`.
void tune_nodes(const std::shared_ptr<Context>& context, const Graph& graph, const PlanRequest& request,
                Winners& winners);

/// Times the whole graph in the request's storage and in the other one, and adds the winner: "buffer" or "image".
void tune_storage(const std::shared_ptr<Context>& context, const std::shared_ptr<const Graph>& graph,
                  const PlanRequest& request, Winners& winners);

}  // namespace recurra::gpu
