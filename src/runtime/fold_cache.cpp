#include "runtime/fold_cache.hpp"

#include <algorithm>

#include "cpu/cpu_backend.hpp"

namespace recurra {
namespace {

/// Shape arithmetic is quicker to do than to look up.
constexpr std::int64_t kSmallestCachedCount = 256;
constexpr std::int64_t kEntryOverheadBytes = 512;

/// Spells a graph out in words, so that equal words mean equal results.
class GraphKey {
 public:
  explicit GraphKey(const Graph& graph) { add(graph.tensors, graph.nodes, graph.outputs); }
  Digest digest() const { return digest_of(std::as_bytes(std::span(words_))); }

 private:
  template <class... Parts>
  void add(const Parts&... parts) {
    (add_one(parts), ...);
  }

  template <class T>
  requires std::is_scalar_v<T>
  void add_one(T word) { words_.push_back(static_cast<std::int64_t>(word)); }
  template <class T>
  void add_one(const std::vector<T>& items) {
    add(items.size());
    for (const T& item : items) add(item);
  }
  void add_one(const Tensor& tensor) {
    const Digest contents = tensor.constant ? tensor.constant->digest() : Digest{};
    add(tensor.element, tensor.count, tensor.role, contents.low, contents.high);
  }
  void add_one(const View& view) { add(view.shape, view.strides, view.offset); }
  void add_one(const Value& value) { add(value.tensor, value.type, value.view); }
  void add_one(const Term& term) {
    add(term.op, term.element, term.arguments[0], term.arguments[1], term.arguments[2], term.immediate);
  }
  void add_one(const Expression& expression) { add(expression.terms, expression.results); }
  void add_one(const Node& node) {
    add(node.primitive.index(), node.inputs, node.outputs);
    std::visit([this](const auto& primitive) { this->add_settings(primitive); }, node.primitive);
  }

  void add_settings(const Map& map) { add(map.expression); }
  void add_settings(const Reduce& reduce) {
    add(reduce.reduction, reduce.reduced_rank, reduce.operands, reduce.prologue, reduce.epilogue);
  }
  void add_settings(const MatMul& product) {
    add(product.batch_rank, product.row_rank, product.depth_rank, product.column_rank, product.epilogue);
  }
  void add_settings(const Scatter& scatter) { add(scatter.target, scatter.combine); }
  void add_settings(const Sort& sort) { add(sort.descending); }
  void add_settings(const Accumulate& accumulate) { add(accumulate.reduction); }
  void add_settings(const Copy&) {}
  void add_settings(const Gather&) {}
  void add_settings(const Recurrence&) {}  // Never cached.

  Dims words_;
};

bool is_worth_caching(const Graph& graph) {
  const auto is_large = [](const Tensor& tensor) { return tensor.count >= kSmallestCachedCount; };
  const auto recurs = [](const Node& node) { return std::holds_alternative<Recurrence>(node.primitive); };
  return std::ranges::any_of(graph.tensors, is_large) && std::ranges::none_of(graph.nodes, recurs);
}

}  // namespace

std::vector<ConstantPtr> FoldCache::fold(const Graph& graph) {
  if (!is_worth_caching(graph)) return cpu::evaluate(graph);
  const Digest key = GraphKey(graph).digest();
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->results;
    }
  }
  Entry entry{key, cpu::evaluate(graph), kEntryOverheadBytes};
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
