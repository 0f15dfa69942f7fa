#include "runtime/streams/call.hpp"

#include <algorithm>

#include "graph/text.hpp"

namespace recurra::streams {
namespace {

std::string_view outer_axes(const Shape& outer) { return outer.size() == 2 ? "frames and streams" : "streams"; }

bool is_dense(const CallArgument& frame, std::span<const std::int64_t> strides) {
  auto expected = static_cast<std::int64_t>(byte_size(frame.type));
  for (auto axis = strides.size(); axis-- > 0; expected *= frame.shape[axis]) {
    if (frame.shape[axis] > 1 && strides[axis] != expected) return false;
  }
  return true;
}

}  // namespace

Feed inner_feed(const Feed& feed, const Shape& outer) {
  Feed inner = feed;
  if (!feed.shape) {
    if (outer.count() == 0 || feed.count % outer.count() != 0) {
      fail("{:?}: expected as many elements for each of {} streams, got {}", feed.name, outer.count(), feed.count);
    }
    inner.count = feed.count / outer.count();
    return inner;
  }
  const std::span<const std::int64_t> shape = *feed.shape;
  if (shape.size() < outer.size() || !std::ranges::equal(outer, shape.first(outer.size()))) {
    fail("{:?}: expected a shape that starts with {} for the {}, and goes on with the model's own, got {}", feed.name,
         to_string(outer), outer_axes(outer), to_string(shape));
  }
  if (feed.shape->count() != feed.count) {
    fail("{:?}: expected {} elements for the shape {}, got {}", feed.name, feed.shape->count(), to_string(shape),
         feed.count);
  }
  inner.shape.emplace(shape.subspan(outer.size()));
  inner.count = inner.shape->count();
  if (feed.count == 0) inner.data = &feed;  // Never read, but an empty array may have a null pointer.
  return inner;
}

Call::Call(const Signature& signature, std::int64_t streams)
    : sources(signature.slots().size()), signature_(signature), is_selected_(streams) {
  rows.reserve(streams);
}

void Call::select_first(std::int64_t count) {
  rows.resize(count);
  for (std::int32_t index = 0; index < count; ++index) rows[index] = {index, index, 0, 1};
  outer_ = {count};
  for (Source& source : sources) source.first.present = false;
}

void Call::select(const OptionalIntegers& ids) {
  const std::int64_t streams = std::ssize(is_selected_);
  if (!ids) return select_first(streams);
  for (const std::int64_t id : *ids) {
    if (id < 0 || id >= streams) fail("expected ids from 0 to {}, got {}", streams - 1, id);
  }
  const auto repeated = std::ranges::find_if(*ids, [&](std::int64_t id) { return is_selected_[id]++ > 0; });
  for (const std::int64_t id : *ids) is_selected_[id] = 0;
  if (repeated != ids->end()) fail("expected distinct ids, got {} twice", *repeated);
  select_first(std::ssize(*ids));
  for (Row& row : rows) row.stream = static_cast<std::int32_t>((*ids)[row.index]);
}

void Call::add(const StridedFeed& feed) {
  const std::size_t slot = signature_.slot_index(feed.name);
  if (signature_.slots()[slot].kind == SlotKind::Constant) {
    fail("input {:?} is a constant of this session, and takes no feed", feed.name);
  }
  Source& source = sources[slot];
  if (source.first.present) fail("input {:?} is fed twice", feed.name);
  const Feed inner = inner_feed(feed, outer_);
  try {
    source = {signature_.check(slot, inner)};
  } catch (const Error& error) {
    fail("{} (for one frame of one stream: a feed has axes for the {} before these)", error.what(), outer_axes(outer_));
  }
  source.row_stride = std::ssize(source.first.bytes());
  source.frame_stride = source.row_stride * std::ssize(rows);
  if (feed.byte_strides.empty()) return;
  if (feed.byte_strides.size() != outer_.size() + source.first.shape.size()) {
    fail("input {:?}: expected a stride for each of {} axes, got {}", feed.name,
         outer_.size() + source.first.shape.size(), feed.byte_strides.size());
  }
  source.frame_stride = feed.byte_strides[0];
  source.row_stride = feed.byte_strides[1];
  if (!is_dense(source.first, feed.byte_strides.subspan(2))) source.inner_strides = feed.byte_strides.subspan(2);
}

void Call::feed_step(std::span<const Feed> feeds) {
  for (const Feed& feed : feeds) {
    if (rows.empty() && !feed.shape && feed.count == 0) continue;
    add(feed);
  }
}

void Call::feed_scan(std::span<const StridedFeed> feeds, const OptionalIntegers& lengths) {
  for (const StridedFeed& feed : feeds) {
    if (!feed.shape || feed.shape->size() < 2) {
      fail("input {:?}: expected the shape [frames, streams, the model's own...], got {}", feed.name,
           feed.shape ? to_string(*feed.shape) : "none");
    }
  }
  if (lengths && lengths->size() != rows.size()) {
    fail("expected a length for each of {} streams, got {}", rows.size(), lengths->size());
  }
  // A model that only has state runs for as long as its longest stream.
  if (feeds.empty() && !lengths && !rows.empty()) fail("a scan needs feeds or lengths, to tell its frames");
  const std::int64_t longest = lengths && !rows.empty() ? std::max<std::int64_t>(std::ranges::max(*lengths), 0) : 0;
  outer_ = {feeds.empty() ? longest : (*feeds[0].shape)[0], std::ssize(rows)};
  for (const StridedFeed& feed : feeds) add(feed);
  for (Row& row : rows) {
    row.end = lengths ? (*lengths)[row.index] : frames();
    if (row.end < 0 || row.end > frames()) {
      fail("expected lengths from 0 to {}, got {} for stream {}", frames(), row.end, row.stream);
    }
  }
}

void Call::expect_feeds_beside(const StateLayout& layout) const {
  auto entry = layout.begin();
  for (std::size_t slot = 0; slot < sources.size(); ++slot) {
    const Slot& input = signature_.slots()[slot];
    if (entry != layout.end() && entry->slot == slot) {
      ++entry;
      if (sources[slot].first.present) {
        fail("input {:?} is state, which the streams hold, and takes no feed: use set_state", input.info.name);
      }
    } else if (input.kind == SlotKind::Required && !sources[slot].first.present) {
      fail("missing input {:?}: it is neither a constant nor state, which is {}", input.info.name, describe(layout));
    }
  }
}

std::vector<CallArgument> Call::first_frame() const {
  std::vector<CallArgument> arguments(sources.size());
  std::ranges::transform(sources, arguments.begin(), &Source::first);
  return arguments;
}

}  // namespace recurra::streams
