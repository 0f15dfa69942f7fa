#include "plan/arena.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace recurra {
namespace {

/// Best-fit allocation from blocks that grow on demand.
class Blocks {
 public:
  explicit Blocks(std::int64_t block_limit) : block_limit_(block_limit) {}

  Placement take(std::int64_t bytes) {
    const auto fit = by_size_.lower_bound({bytes, 0, 0});
    if (fit == by_size_.end()) return grow(bytes);
    const auto [size, block, offset] = *fit;
    // An oversized block holds one oversized tensor at a time, and nothing else.
    if (size > block_limit_ && bytes <= block_limit_) return grow(bytes);
    remove_gap(by_place_.find({block, offset}));
    if (size > bytes && size <= block_limit_) add_gap(block, offset + bytes, size - bytes);
    return {block, offset};
  }

  void release(Placement place, std::int64_t bytes) {
    if (bytes > block_limit_) bytes = sizes_[place.block];
    if (const auto after = by_place_.find({place.block, place.offset + bytes}); after != by_place_.end()) {
      bytes += after->second;
      remove_gap(after);
    }
    if (const auto before = gap_ending_at(place.block, place.offset); before != by_place_.end()) {
      place.offset -= before->second;
      bytes += before->second;
      remove_gap(before);
    }
    add_gap(place.block, place.offset, bytes);
  }

  const std::vector<std::int64_t>& sizes() const { return sizes_; }

 private:
  using Gaps = std::map<std::pair<int, std::int64_t>, std::int64_t>;

  Placement grow(std::int64_t bytes) {
    for (int block = 0; block < std::ssize(sizes_); ++block) {
      const auto tail = gap_ending_at(block, sizes_[block]);
      const std::int64_t offset = tail == by_place_.end() ? sizes_[block] : tail->first.second;
      if (sizes_[block] > block_limit_ || bytes > block_limit_ - offset) continue;
      if (tail != by_place_.end()) remove_gap(tail);
      sizes_[block] = offset + bytes;
      return {block, offset};
    }
    sizes_.push_back(bytes);
    return {static_cast<int>(sizes_.size()) - 1, 0};
  }

  Gaps::iterator gap_ending_at(int block, std::int64_t end) {
    auto gap = by_place_.lower_bound({block, end});
    if (gap == by_place_.begin()) return by_place_.end();
    --gap;
    return gap->first.first == block && gap->first.second + gap->second == end ? gap : by_place_.end();
  }

  void add_gap(int block, std::int64_t offset, std::int64_t bytes) {
    by_place_[{block, offset}] = bytes;
    by_size_.emplace(bytes, block, offset);
  }

  void remove_gap(Gaps::iterator gap) {
    by_size_.erase({gap->second, gap->first.first, gap->first.second});
    by_place_.erase(gap);
  }

  std::int64_t block_limit_;
  std::vector<std::int64_t> sizes_;
  Gaps by_place_;
  std::set<std::tuple<std::int64_t, int, std::int64_t>> by_size_;
};

}  // namespace

std::vector<Lifetime> tensor_lifetimes(const Graph& graph) {
  std::vector<Lifetime> lifetimes(graph.tensors.size());
  for (int step = 0; step < std::ssize(graph.nodes); ++step) {
    for (const auto* values : {&graph.nodes[step].inputs, &graph.nodes[step].outputs}) {
      for (const Value& value : *values) {
        if (!value || graph.tensor(value).role != Role::Temporary) continue;
        Lifetime& lifetime = lifetimes[value.tensor];
        if (lifetime.bytes == 0) lifetime = {graph.tensor(value).bytes(), step, step};
        lifetime.last = step;
      }
    }
  }
  return lifetimes;
}

ArenaLayout lay_out_arena(std::span<const Lifetime> lifetimes, std::int64_t alignment, std::int64_t block_limit) {
  // Within a step, memory is taken before any is released, and the largest goes first.
  std::vector<std::tuple<int, bool, std::int64_t, std::size_t>> events;
  for (std::size_t index = 0; index < lifetimes.size(); ++index) {
    const Lifetime& lifetime = lifetimes[index];
    if (lifetime.bytes == 0) continue;
    events.emplace_back(lifetime.first, false, -lifetime.bytes, index);
    events.emplace_back(lifetime.last, true, 0, index);
  }
  std::sort(events.begin(), events.end());

  Blocks blocks(block_limit);
  std::vector<Placement> placements(lifetimes.size());
  for (const auto& [step, ends, priority, index] : events) {
    const std::int64_t bytes = round_up(lifetimes[index].bytes, alignment);
    if (ends) {
      blocks.release(placements[index], bytes);
    } else {
      placements[index] = blocks.take(bytes);
    }
  }
  return {std::move(placements), blocks.sizes()};
}

}  // namespace recurra
