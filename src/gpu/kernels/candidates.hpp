#pragma once

#include <vector>

#include "gpu/schedule/candidate.hpp"

// The candidates of every primitive but MatMul and Recurrence. Nodes have been through run_in_parts().

namespace recurra::gpu {

std::vector<Candidate> map_candidates(const Node& node, const Target& target);
std::vector<Candidate> copy_candidates(const Node& node, const Target& target);
std::vector<Candidate> reduce_candidates(const Node& node, const Target& target);
std::vector<Candidate> gather_candidates(const Node& node, const Target& target);
std::vector<Candidate> scatter_candidates(const Node& node, const Target& target);
std::vector<Candidate> sort_candidates(const Node& node, const Target& target);
std::vector<Candidate> accumulate_candidates(const Node& node, const Target& target);

Node copy_node(const Value& source, const Value& destination);
/// A formula of one index that goes through its outputs in their memory order, in fours if they lie that way.
Formula in_memory_order(Formula formula, const Graph& graph);
/// Runs such a formula.
Launch map_launch(Formula formula, int threads, const Capabilities& device);
/// Whether some input's neighbouring elements are far apart in the first output.
bool transposes(const Formula& formula);

}  // namespace recurra::gpu
