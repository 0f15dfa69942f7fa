#include "runtime/fold_cache.hpp"

#include <algorithm>

#include "cpu/cpu_backend.hpp"
#include "graph/builder/node_key.hpp"
#include "graph/hasher.hpp"

namespace recurra {
namespace {

/// Shape arithmetic is quicker to do than to look up.
constexpr std::int64_t kSmallestCachedCount = 256;
constexpr std::int64_t kEntryOverheadBytes = 512;

/// Equal for graphs that give equal results. Nothing for one that is not worth remembering.
std::optional<Digest> graph_key(const Graph& graph) {
  const auto is_small = [](const Tensor& tensor) { return tensor.count < kSmallestCachedCount; };
  if (std::ranges::all_of(graph.tensors, is_small)) return std::nullopt;
  Hasher hasher;
  for (const Tensor& tensor : graph.tensors) {
    hasher.add(static_cast<std::int64_t>(tensor.element));
    hasher.add(tensor.count);
    hasher.add(tensor.constant ? tensor.constant->digest() : Digest{});
  }
  for (const Node& node : graph.nodes) {
    const std::optional<Digest> key = node_key(graph, node);
    if (!key) return std::nullopt;
    hasher.add(*key);
    for (const Value& output : node.outputs) hasher.add(output.tensor);
  }
  for (const Value& output : graph.outputs) hasher.add(output.tensor);
  return hasher.digest();
}

}  // namespace

std::vector<ConstantPtr> FoldCache::fold(const Graph& graph) {
  const std::optional<Digest> key = graph_key(graph);
  if (!key) return cpu::evaluate(graph);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(*key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->results;
    }
  }
  Entry entry{*key, cpu::evaluate(graph), kEntryOverheadBytes};
  for (const ConstantPtr& result : entry.results) entry.bytes += std::ssize(result->bytes());
  if (entry.bytes <= byte_limit_) remember(entry);
  return std::move(entry.results);
}

void FoldCache::remember(Entry entry) {
  const std::lock_guard lock(mutex_);
  if (index_.contains(entry.key)) return;
  bytes_ += entry.bytes;
  entries_.push_front(std::move(entry));
  index_.emplace(entries_.front().key, entries_.begin());
  while (bytes_ > byte_limit_) {
    bytes_ -= entries_.back().bytes;
    index_.erase(entries_.back().key);
    entries_.pop_back();
  }
}

}  // namespace recurra
