#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gpu/schedule/candidate.hpp"

namespace recurra::gpu {

using CandidateSource = std::function<std::vector<Candidate>(const Node&, const Target&)>;
std::vector<Candidate> built_in_candidates(const Node& node, const Target& target);
/// A back end that takes its kernels from `candidates`.
std::shared_ptr<Backend> make_backend(const DeviceDescription& device, const BackendOptions& options,
                                      CandidateSource candidates);

/// "tiles rows=64 columns=32": what names a candidate in explain(), in tuning results and to RECURRA_DEBUG.
std::string label_of(const Candidate& candidate);

struct SelectionRules {
  CandidateSource candidates = built_in_candidates;
  /// The label that tuning found for a node, or nothing. Unset where nothing has been tuned.
  std::function<std::string(const Node&, const Target&)> tuned;
  /// If not empty, why no candidate that may stall is allowed.
  std::string stall_refusal;
};

struct Selection {
  std::vector<Candidate> usable;  ///< From the lowest estimate up. Never empty.
  std::size_t chosen = 0;
  std::string reason;
  std::vector<std::string> rejected;  ///< For each other kernel, its refusal or its best estimate.

  const Candidate& winner() const { return usable[chosen]; }
};

/// Takes what RECURRA_DEBUG forces, else what tuning found, else the lowest estimate. Fails if all are refused.
Selection select_candidate(const Node& node, const Target& target, const SelectionRules& rules);

}  // namespace recurra::gpu
