#include <algorithm>

#include "graph/text.hpp"
#include "recurra/session.hpp"

namespace recurra {
namespace {

/// An unrolled loop can put thousands of nodes behind one launch.
constexpr std::size_t kNodesShown = 48;

std::string describe_nodes(const std::vector<std::string_view>& origins) {
  std::string names;
  for (std::size_t node = 0; node < std::min(origins.size(), kNodesShown); ++node) {
    names += text("{}{:?}", node == 0 ? "" : ", ", origins[node]);
  }
  if (origins.size() > kNodesShown) names += text(" and {} more", origins.size() - kNodesShown);
  return names;
}

std::string describe_launch(const LaunchReport& launch, std::size_t index, std::string_view device) {
  std::string line = text("{:3} {} {} | kernel: {}", index, device, launch.primitive, launch.kernel);
  if (!launch.reason.empty()) line += text(" ({})", launch.reason);
  const auto add = [&line](std::string_view label, const std::string& value) {
    if (!value.empty()) line += text(" | {}: {}", label, value);
  };
  add("sizes", launch.sizes);
  add("storage", launch.storage);
  add("nodes", describe_nodes(launch.origins));
  std::string rejected;
  for (const std::string& kernel : launch.rejected) rejected += (rejected.empty() ? "" : "; ") + kernel;
  add("rejected", rejected);
  if (launch.duration_us > 0) add("time", text("{:.2f} us", launch.duration_us));
  return line;
}

}  // namespace

std::string to_string(const PlanReport& report) {
  const std::size_t count = report.launches.size();
  std::string lines =
      text("{} {} on {} ({}), {}; {} bytes beside the weights", count, count == 1 ? "launch" : "launches",
           report.device, report.device_name, report.reason, report.memory_bytes);
  for (const std::string& read : report.host_reads) lines += "\nhost reads " + read;
  for (std::size_t index = 0; index < count; ++index) {
    lines += text("\n{}", describe_launch(report.launches[index], index, report.device));
  }
  return lines;
}

}  // namespace recurra
