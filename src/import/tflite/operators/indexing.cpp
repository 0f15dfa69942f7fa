#include <algorithm>
#include <limits>

#include "graph/operations/arrangement.hpp"
#include "graph/operations/elementwise.hpp"
#include "graph/operations/indexing.hpp"
#include "graph/text.hpp"
#include "graph/views.hpp"
#include "import/tflite/operation.hpp"
#include "import/tflite/operators/table.hpp"

namespace recurra::tflite {
namespace {

// The engine counts a negative index from the end, but here it is an error. This moves it out of every axis's range.
Value without_negatives(Builder& builder, const Value& indices) {
  if (indices.type != DataType::Int32 && indices.type != DataType::Int64)
    return without_negatives(builder, builder.cast(indices, DataType::Int32));
  if (builder.is_constant(indices) && indices.count() == 1 && builder.read_integers(indices)[0] >= 0) return indices;
  return where(builder, less(builder, indices, 0), std::numeric_limits<std::int32_t>::min(), indices);
}

void slice_box(Operation& op) {
  Value x = op.input(0);
  const Dims starts = op.integers(1, x.rank());
  const Dims sizes = op.integers(2, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t rest = x.shape()[axis] - std::max<std::int64_t>(starts[axis], 0);
    x = slice(x, axis, starts[axis], sizes[axis] == -1 ? rest : sizes[axis]);
  }
  op.give(x);
}

// Python's x[begin:end:step].
Value slice_axis(const Value& x, int axis, std::optional<std::int64_t> begin, std::optional<std::int64_t> end,
                 std::int64_t step) {
  if (step == 0) fail("a stride must not be zero");
  const std::int64_t size = x.shape()[normalize_axis(axis, x.rank())];
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = size + lowest;
  const auto place = [&](std::int64_t index) { return std::clamp(index < 0 ? index + size : index, lowest, highest); };
  const std::int64_t first = begin ? place(*begin) : (step > 0 ? lowest : highest);
  const std::int64_t last = end ? place(*end) : (step > 0 ? highest : lowest);
  const std::int64_t count =
      ceil_div(std::max<std::int64_t>(step > 0 ? last - first : first - last, 0), std::abs(step));
  return slice(x, axis, count > 0 ? first : 0, count, step);
}

void strided_slice(Operation& op) {
  const auto& options = op.options<file::StridedSlice>();
  const auto read = [&](int input) {
    return op.builder.read_integers(op.builder.cast(op.input(input), DataType::Int32));
  };
  const Dims begins = read(1);
  const Dims ends = read(2);
  const Dims steps = read(3);
  const int entries = static_cast<int>(begins.size());
  if (entries > 32 || ends.size() != begins.size() || steps.size() != begins.size()) {
    fail("begins {}, ends {} and strides {} must have one length, of 32 at most", to_string(begins), to_string(ends),
         to_string(steps));
  }
  const auto in = [](std::int32_t mask, int entry) { return (static_cast<std::uint32_t>(mask) >> entry & 1U) != 0; };
  Value x = op.input(0);
  int axis = 0;
  for (int k = 0; k < entries; ++k) {
    if (in(options.ellipsis_mask(), k)) {
      int later_axes = 0;
      for (int later = k + 1; later < entries; ++later) later_axes += in(options.new_axis_mask(), later) ? 0 : 1;
      axis = std::max(axis, x.rank() - later_axes);
    } else if (in(options.new_axis_mask(), k)) {
      x = unsqueeze(x, axis++);
    } else if (in(options.shrink_mask(), k)) {
      const std::int64_t index = in(options.begin_mask(), k) ? 0 : begins[k];
      x = select(x, axis, index < 0 ? index + x.shape()[normalize_axis(axis, x.rank())] : index);
    } else {
      std::optional<std::int64_t> begin;
      std::optional<std::int64_t> end;
      if (!in(options.begin_mask(), k)) begin = begins[k];
      if (!in(options.end_mask(), k)) end = ends[k] + (options.end_is_offset() ? begins[k] : 0);
      x = slice_axis(x, axis++, begin, end, steps[k]);
    }
  }
  op.give(x);
}

void lower_gather(Operation& op) {
  const auto& options = op.options<file::Gather>();
  const Value indices = without_negatives(op.builder, op.input(1));
  const int batch_rank = options.batch_rank() + (options.batch_rank() < 0 ? indices.rank() : 0);
  op.give(take(op.builder, op.input(0), indices, options.axis(), batch_rank));
}

void scatter_into_zeros(Operation& op) {
  Builder& builder = op.builder;
  const Value updates = op.input(1);
  const Value zeros = filled(builder, updates.type, op.integers(2), 0);
  const Combine sum = updates.type == DataType::Bool ? Combine::Max : Combine::Add;
  op.give(scatter_nd(builder, zeros, without_negatives(builder, op.input(0)), updates, sum));
}

void sparse_to_dense(Operation& op) {
  Builder& builder = op.builder;
  Value indices = without_negatives(builder, op.input(0));
  if (indices.rank() < 2) indices = builder.reshape(indices, {indices.count(), 1});
  const Value background = broadcast_to(builder.reshape(op.input(3), {}), op.integers(1));
  op.give(scatter_nd(builder, background, indices, broadcast_to(op.input(2), {indices.shape()[0]})));
}

void lower_one_hot(Operation& op) {
  const auto scalar = [&](int input) { return op.builder.reshape(op.input(input), {}); };
  op.give(
      one_hot(op.builder, op.input(0), op.integer(1), scalar(2), scalar(3), op.options<file::OneHot>().axis(), false));
}

// The box is moved to fit.
void update_box(Operation& op) {
  Builder& builder = op.builder;
  const Value data = op.input(0);
  Value update = op.input(1, data.rank());
  const Value starts = builder.cast(builder.reshape(op.input(2), {data.rank()}), DataType::Int64);
  Dims room(data.rank());
  std::ranges::transform(data.shape(), update.shape(), room.begin(), std::minus());
  if (std::ranges::any_of(room, [](std::int64_t left) { return left < 0; }))
    fail("{} does not fit in {}", to_string(update.shape()), to_string(data.shape()));
  if (update.count() == 0) return op.give(data);
  if (builder.is_constant(starts)) {
    Dims corner = builder.read_integers(starts);
    for (int axis = 0; axis < data.rank(); ++axis) corner[axis] = std::clamp<std::int64_t>(corner[axis], 0, room[axis]);
    return op.give(update_slice(builder, data, update, corner));
  }
  // A place that comes from data stays on the device, so that one plan serves every place.
  Value inside = builder.scalar(DataType::Bool, 1);
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (room[axis] == 0) continue;
    const Value start = clip(builder, select(starts, 0, axis), 0, static_cast<double>(room[axis]));
    const Value position = subtract(builder, iota(builder, data.shape()[axis]), start);
    const Value nearest = clip(builder, position, 0, static_cast<double>(update.shape()[axis] - 1));
    update = take(builder, update, nearest, axis);
    inside = builder.apply(ScalarOp::BitAnd, inside,
                           along_axis(builder, equal(builder, position, nearest), axis, data.rank()));
  }
  op.give(where(builder, inside, update, data));
}

// The host reads only how many there are, which is the result's shape. A stable sort brings their positions first.
void true_positions(Operation& op) {
  Builder& builder = op.builder;
  const Value x = op.input(0);
  const Value flags = builder.cast(builder.cast(builder.reshape(x, {x.count()}), DataType::Bool), DataType::Int32);
  const std::int64_t count = builder.read_integers(builder.reduce(Reduction::Sum, flags, {0}))[0];
  if (count == 0 || x.rank() == 0) return op.give(filled(builder, DataType::Int64, {count, x.rank()}, 0));
  const Value positions = unsqueeze(builder.sort(flags, count, true).second, 1);
  const Value quotients = divide(builder, positions, builder.integers(View::dense(x.shape()).strides));
  op.give(builder.apply(ScalarOp::Remainder, quotients, builder.integers(x.shape())));
}

// Rows with a negative segment are dropped: they go to a spare segment at the end.
Value combine_segments(Builder& builder, const Value& data, const Value& segments, std::int64_t count,
                       Combine combine) {
  if (segments.rank() > data.rank() || count < 0 || count > std::numeric_limits<std::int32_t>::max()) {
    fail("{} segments by ids {} do not fit data {}", count, to_string(segments.shape()), to_string(data.shape()));
  }
  Dims shape(data.shape().begin() + segments.rank(), data.shape().end());
  shape.insert(shape.begin(), count + 1);
  const double largest =
      is_float(data.type) ? std::numeric_limits<float>::max() : std::numeric_limits<std::int32_t>::max();
  double identity = combine == Combine::Mul ? 1 : 0;
  if (combine == Combine::Min) identity = largest;
  if (combine == Combine::Max) identity = is_float(data.type) ? -largest : -largest - 1;
  const Value beyond =
      where(builder, less(builder, segments, static_cast<double>(count)), segments, static_cast<double>(count + 1));
  const Value places = unsqueeze(where(builder, less(builder, segments, 0), -1, beyond), segments.rank());
  return slice(scatter_nd(builder, filled(builder, data.type, shape, identity), places, data, combine), 0, 0, count);
}

template <Combine kCombine>
void unsorted_segments(Operation& op) {
  op.give(combine_segments(op.builder, op.input(0), op.input(1), op.integer(2), kCombine));
}

void sorted_segment_sum(Operation& op) {
  const Value segments = op.builder.cast(op.input(1, 1), DataType::Int32);
  const std::int64_t last =
      segments.count() == 0 ? -1 : op.builder.read_integers(select(segments, 0, segments.count() - 1))[0];
  op.give(combine_segments(op.builder, op.input(0), segments, last + 1, Combine::Add));
}

}  // namespace

Lowerings indexing_lowerings() {
  return {
      {"DYNAMIC_UPDATE_SLICE", update_box},
      {"EMBEDDING_LOOKUP",
       [](Operation& op) { op.give(take(op.builder, op.input(1), without_negatives(op.builder, op.input(0)), 0)); }},
      {"GATHER", lower_gather, Complex::EachPart},
      {"GATHER_ND",
       [](Operation& op) { op.give(gather_nd(op.builder, op.input(0), without_negatives(op.builder, op.input(1)))); }},
      {"ONE_HOT", lower_one_hot},
      {"SCATTER_ND", scatter_into_zeros},
      {"SEGMENT_SUM", sorted_segment_sum},
      {"SLICE", slice_box, Complex::EachPart},
      {"SPARSE_TO_DENSE", sparse_to_dense},
      {"STRIDED_SLICE", strided_slice, Complex::EachPart},
      {"UNSORTED_SEGMENT_MAX", unsorted_segments<Combine::Max>},
      {"UNSORTED_SEGMENT_MIN", unsorted_segments<Combine::Min>},
      {"UNSORTED_SEGMENT_PROD", unsorted_segments<Combine::Mul>},
      {"UNSORTED_SEGMENT_SUM", unsorted_segments<Combine::Add>},
      {"WHERE", true_positions},
  };
}

}  // namespace recurra::tflite
