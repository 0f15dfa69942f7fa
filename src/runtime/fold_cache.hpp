#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <vector>

#include "graph/graph.hpp"
#include "runtime/fork_safe_mutex.hpp"

namespace recurra {

/// Evaluates graphs that have no inputs, and remembers the large results, so that a session transforms its weights
/// once and its plans share them. Thread-safe.
class FoldCache {
 public:
  explicit FoldCache(std::int64_t byte_limit) : byte_limit_(byte_limit) {}

  /// `graph` is as a Builder makes it, not fused.
  std::vector<ConstantPtr> fold(const Graph& graph);

 private:
  struct Entry {
    Digest key;
    std::vector<ConstantPtr> results;
    std::int64_t bytes = 0;
  };

  void remember(Entry entry);

  std::int64_t byte_limit_;
  ForkSafeMutex mutex_;
  std::list<Entry> entries_;  ///< Most recently used first.
  std::map<Digest, std::list<Entry>::iterator> index_;
  std::int64_t bytes_ = 0;
};

}  // namespace recurra
