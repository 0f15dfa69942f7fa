#include "gpu/schedule/candidate.hpp"

namespace recurra::gpu {

[[gnu::weak]] std::vector<Candidate> matmul_candidates(const Node&, const Target&) { return {}; }
[[gnu::weak]] std::vector<Candidate> recurrence_candidates(const Node&, const Target&) { return {}; }

}  // namespace recurra::gpu
