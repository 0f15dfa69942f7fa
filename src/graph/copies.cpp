#include "graph/copies.hpp"

#include <algorithm>

#include "graph/layout.hpp"
#include "graph/overlap.hpp"

namespace recurra {
namespace {

struct Piece {
  Value source;
  Value place;
  int detours = 0;
};

/// `piece`, whose source `inner` wrote, as pieces that read the sources of `inner`. Empty if strides cannot say.
std::vector<Piece> cut(const Piece& piece, const Node& inner) {
  std::size_t hint = 0;
  if (std::optional<Value> source = source_in(inner, piece.source, hint)) {
    return {{std::move(*source), piece.place, piece.detours}};
  }
  std::vector<Piece> parts;
  for (std::size_t index = 0; index < inner.inputs.size(); ++index) {
    std::optional<ViewPair> part =
        shared_part(piece.source.view, piece.place.view, inner.outputs[index].view, inner.inputs[index].view);
    if (!part) return {};
    if (part->first.count() == 0) continue;
    parts.push_back({{inner.inputs[index].tensor, piece.source.type, std::move(part->second)},
                     {piece.place.tensor, piece.place.type, std::move(part->first)},
                     piece.detours});
  }
  return parts;
}

bool is_shifted(const Value& value, const Value& first, std::int64_t shift) {
  return value.tensor == first.tensor && value.view.offset == first.view.offset + shift &&
         value.shape() == first.shape() && same_strides(value.view, first.view);
}

Value repeated(Value value, std::int64_t count, std::int64_t stride) {
  if (count > 1) {
    value.view.shape.insert(value.view.shape.begin(), count);
    value.view.strides.insert(value.view.strides.begin(), stride);
  }
  return value;
}

void store_runs(std::vector<Piece>& pieces, Node& copy) {
  // Two pieces are always evenly spaced, and their stride would mean nothing to a kernel.
  constexpr std::int64_t kShortestRun = 3;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto second = std::min(first + 1, pieces.end() - 1);
    const std::int64_t source_step = second->source.view.offset - first->source.view.offset;
    const std::int64_t place_step = second->place.view.offset - first->place.view.offset;
    std::int64_t count = 1;
    while (first + count != pieces.end() && is_shifted(first[count].source, first->source, count * source_step) &&
           is_shifted(first[count].place, first->place, count * place_step)) {
      ++count;
    }
    if (count < kShortestRun && count != std::ssize(pieces)) count = 1;
    copy.inputs.push_back(repeated(std::move(first->source), count, source_step));
    copy.outputs.push_back(repeated(std::move(first->place), count, place_step));
    first += count;
  }
}

}  // namespace

bool is_transparent_copy(const Graph& graph, const Node& node) {
  return std::holds_alternative<Copy>(node.primitive) &&
         std::ranges::all_of(node.outputs,
                             [&](const Value& place) { return place.tensor == node.outputs[0].tensor; }) &&
         std::ranges::none_of(node.inputs,
                              [&](const Value& source) { return graph.tensor(source).role == Role::Persistent; });
}

std::optional<Value> source_in(const Node& copy, const Value& value, std::size_t& hint) {
  const std::size_t count = copy.outputs.size();
  for (std::size_t attempt = 0; attempt < count; ++attempt) {
    const std::size_t distance = (attempt + 1) / 2;
    const std::size_t piece = (hint + (attempt % 2 == 1 ? distance : count - distance)) % count;
    if (!addresses(copy.outputs[piece].view, value.view.offset)) continue;
    hint = piece;
    std::optional<View> view = rebase(value.view, copy.outputs[piece].view, copy.inputs[piece].view);
    if (!view) break;
    return Value{copy.inputs[piece].tensor, value.type, std::move(*view)};
  }
  return std::nullopt;
}

void flatten_copy(Node& copy, const CopyFinder& find, std::size_t limit) {
  std::vector<Piece> pending;
  for (std::size_t index = copy.inputs.size(); index-- > 0;) {
    pending.push_back({std::move(copy.inputs[index]), std::move(copy.outputs[index])});
  }
  copy.inputs.clear();
  copy.outputs.clear();

  std::vector<Piece> pieces;
  while (!pending.empty()) {
    Piece piece = std::move(pending.back());
    pending.pop_back();
    const Node* inner = pieces.size() + pending.size() < limit ? find(piece.source.tensor, piece.detours) : nullptr;
    std::vector<Piece> parts = inner ? cut(piece, *inner) : std::vector<Piece>();
    if (parts.empty()) pieces.push_back(std::move(piece));
    std::move(parts.rbegin(), parts.rend(), std::back_inserter(pending));
  }
  std::ranges::stable_sort(pieces, {}, [](const Piece& piece) { return piece.source.tensor; });
  store_runs(pieces, copy);
}

}  // namespace recurra
