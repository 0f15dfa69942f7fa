#include <bit>

#include "gpu/kernels/candidates.hpp"
#include "gpu/kernels/launch_helpers.hpp"
#include "graph/text.hpp"

namespace recurra::gpu {
namespace {

/// Lengths of the runs that the first pass sorts by counting.
constexpr std::array<int, 4> kFirstRuns = {16, 64, 256, 1024};
constexpr double kCachedLoadUs = 0.02;

double pass_us(const Value& source, std::int64_t loads, double latency, const Capabilities& device) {
  const double waves = 1 + static_cast<double>(source.count()) / static_cast<double>(resident_threads(device));
  return device.launch_us + 2 * traffic_us({&source, 1}, device) + waves * static_cast<double>(loads) * latency;
}

double first_pass_us(const Value& source, std::int64_t run, const Capabilities& device) {
  return pass_us(source, std::min(run, source.shape().back()), kCachedLoadUs, device);
}

double merge_us(const Value& source, std::int64_t merged, const Capabilities& device) {
  return pass_us(source, static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(merged))), kLoadLatencyUs,
                 device);
}

void emit(const Node& node, std::int64_t first_run, const Capabilities& device, Schedule& schedule) {
  const Value& source = node.inputs[0];
  const std::int64_t length = source.shape().back();
  const IndexRanks indices = {source.rank() - 1, 1};
  Value runs;
  for (std::int64_t merged = first_run;; merged *= 2) {
    const bool is_last = merged >= length;
    Launch launch = {.threads = usual_threads(device), .detail = text("runs of {}", std::min(merged, length))};
    use_elements(launch, source.element());
    launch.files.emplace_back("gpu/kernels/sort.kernel");
    launch.groups[0] = ceil_div(source.count(), launch.threads);
    launch.estimate_us = runs ? merge_us(source, merged, device) : first_pass_us(source, merged, device);
    launch.constants.insert(launch.constants.end(), {{"DESCENDING", std::get<Sort>(node.primitive).descending},
                                                     {"IS_FIRST_PASS", !runs},
                                                     {"IS_LAST_PASS", is_last}});
    add_argument(launch, "count", source.count());
    add_argument(launch, "row_length", length);
    add_argument(launch, "merged_length", merged);
    add_argument(launch, "kept", (node.outputs[0] ? node.outputs[0] : node.outputs[1]).shape().back());
    launch.loaders.push_back({"source", source, indices});
    if (runs) launch.loaders.push_back({"runs", runs, {}});
    if (is_last) {
      launch.storers.push_back(
          {.name = "values", .value = node.outputs[0], .indices = indices, .result = source.element(), .singly = true});
      launch.storers.push_back(
          {.name = "positions", .value = node.outputs[1], .indices = indices, .result = Element::I64});
      return schedule.launch(std::move(launch));
    }
    runs = schedule.scratch(DataType::Int32, {source.count()});
    launch.loaders.push_back({"merged", runs, {}, true});
    schedule.launch(std::move(launch));
  }
}

}  // namespace

std::vector<Candidate> sort_candidates(const Node& node, const Target& target) {
  const Value& source = node.inputs[0];
  const std::int64_t length = source.shape().back();
  std::vector<Candidate> candidates;
  for (const int run : kFirstRuns) {
    double estimate = first_pass_us(source, run, target.device);
    for (std::int64_t sorted = run; sorted < length; sorted *= 2) estimate += merge_us(source, sorted, target.device);
    candidates.push_back(
        {run >= length ? "counting" : "merging", {{"run", run}}, {}, estimate, false, [&, run](Schedule& schedule) {
           emit(node, run, target.device, schedule);
         }});
    if (run >= length) break;
  }
  return candidates;
}

}  // namespace recurra::gpu
