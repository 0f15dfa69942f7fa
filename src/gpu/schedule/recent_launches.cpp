#include "gpu/schedule/recent_launches.hpp"

#include <algorithm>
#include <tuple>

#include "gpu/codegen/generator.hpp"

namespace recurra::gpu {
namespace {

/// A stepwise recurrence goes round its phases, directions, two copies of state and four alignments.
constexpr std::size_t kRemembered = 64;

bool differ_only_in_arguments(const Launch& a, const Launch& b, const Capabilities& device) {
  const auto fixed = [](const Launch& launch) {
    return std::tie(launch.threads, launch.uses_shuffles, launch.uses_matrices, launch.reports_failures, launch.files,
                    launch.constants, launch.float_constants, launch.buffers, launch.storers, launch.loaders,
                    launch.formulas, launch.name_lists, launch.matrix_lists, launch.shared, launch.detail);
  };
  const auto same_name = [](const auto& one, const auto& other) { return one.first == other.first; };
  return splits_grid(a.groups, device) == splits_grid(b.groups, device) && fixed(a) == fixed(b) &&
         std::ranges::equal(a.arguments, b.arguments, same_name);
}

void set_offsets(const std::vector<Operand>& operands, const Dims& offsets) {
  for (std::size_t k = 0; k < operands.size(); ++k) operands[k].changeable().view.offset = offsets[k];
}

}  // namespace

// Whether the kernel and its bindings would be the same at both places.
bool RecentLaunches::can_move(const std::vector<Operand>& operands, const Entry& from, const Entry& to) const {
  if (from.tensors != to.tensors) return false;
  if (from.offsets == to.offsets) return true;
  if (!plan_.launches[from.launch].formulas.empty()) return false;  // Their vectors may reach into a tensor's padding.
  const auto shift = [&](std::size_t k) { return to.offsets[k] - from.offsets[k]; };
  for (std::size_t k = 0; k < operands.size(); ++k) {
    if (shift(k) % 4 != 0 || (shift(k) != 0 && operands[k].raw != nullptr)) return false;
    const bool fits_whole =
        padded_bytes(plan_.graph.tensors[to.tensors[k]].bytes()) <= binding_limit(plan_.target.device);
    if (!fits_binding(*operands[k].value, plan_.target.device)) return false;
    for (std::size_t other = 0; other < k; ++other) {
      if (to.tensors[other] != to.tensors[k]) continue;
      if (!fits_whole || (from.offsets[other] == from.offsets[k] && shift(other) != shift(k))) return false;
    }
  }
  return true;
}

Step RecentLaunches::step_of(Launch launch) {
  Step step = {.groups = launch.groups, .estimate_us = launch.estimate_us};
  for (const auto& [name, word] : launch.arguments) step.arguments.push_back(word);
  const std::vector<Operand> operands = operands_of(launch, plan_.graph.tensors);
  Entry own = {static_cast<int>(plan_.launches.size())};
  for (const Operand& operand : operands) {
    own.tensors.push_back(operand.value->tensor);
    own.offsets.push_back(operand.value->view.offset);
  }
  for (const Entry& recent : entries_) {
    if (!can_move(operands, recent, own)) continue;
    set_offsets(operands, recent.offsets);
    if (differ_only_in_arguments(plan_.launches[recent.launch], launch, plan_.target.device)) {
      step.launch = recent.launch;
      if (own.offsets != recent.offsets) step.offsets = std::move(own.offsets);
      return step;
    }
    set_offsets(operands, own.offsets);
  }
  step.launch = own.launch;
  plan_.launches.push_back(std::move(launch));
  entries_.push_front(std::move(own));
  if (entries_.size() > kRemembered) entries_.pop_back();
  return step;
}

}  // namespace recurra::gpu
