#include "gpu/execution/edge.hpp"

#include <algorithm>

#include "cpu/parallel_copy.hpp"
#include "gpu/execution/placement.hpp"
#include "plan/interrupt.hpp"

namespace recurra::gpu {
namespace {

/// A piece must take several times as long as a submission, and the first must not keep the bus waiting.
constexpr std::int64_t kSmallestPiece = 2 << 20;
constexpr std::int64_t kLargestPiece = 16 << 20;
constexpr std::int64_t kPiecesWanted = 6;
constexpr std::int64_t kBytesBetweenPolls = 16 * kLargestPiece;

void poll_after(ByteRange range) {
  if (range.end % kBytesBetweenPolls == 0) poll_interrupt();
}

}  // namespace

Edge::Edge(std::span<const Value> values, Memory direction, const Context& context)
    : device_(*context.device),
      direction_(direction),
      is_direct_(context.capabilities().shares_host_memory && context.allows("direct_memory")),
      pieces_(values.size()) {
  std::vector<Lifetime> lifetimes;
  std::int64_t total = 0;
  for (const Value& value : values) {
    total += sizes_.emplace_back(value.count() * static_cast<std::int64_t>(byte_size(value.element())));
    lifetimes.push_back({padded_bytes(sizes_.back())});
  }
  moves_in_pieces_ = !is_direct_ && total > kSmallestPiece && context.allows("pipelined_transfers");
  const ArenaLayout layout = lay_out_buffers(lifetimes, context.capabilities());
  for (const std::int64_t bytes : layout.block_bytes) {
    blocks_.push_back({device_.allocate(bytes, is_direct_ ? direction : Memory::Device)});
  }
  for (const auto& [block, offset] : layout.placements) {
    block_indices_.push_back(block);
    locations_.push_back({blocks_[block].on_device, offset});
  }
}

Buffer& Edge::mirror_of(Block& block) {
  if (is_direct_) return *block.on_device;
  if (!block.mirror) block.mirror = device_.allocate(block.on_device->bytes(), direction_);
  return *block.mirror;
}

std::byte* Edge::host(std::size_t value) {
  return mirror_of(blocks_[block_indices_[value]]).host() + locations_[value].offset;
}

std::int64_t Edge::memory_bytes() const {
  std::int64_t total = 0;
  for (const Block& block : blocks_) total += block.on_device->bytes() * (block.mirror ? 2 : 1);
  return total;
}

CopyBytes Edge::copy_of(Block& block, ByteRange range) {
  const BufferRange on_host = {&mirror_of(block), range.begin, range.size()};
  const BufferRange on_device = {block.on_device.get(), range.begin, range.size()};
  return direction_ == Memory::Upload ? CopyBytes{on_host, on_device} : CopyBytes{on_device, on_host};
}

std::vector<Command> Edge::whole_transfer() {
  std::vector<Command> copies;
  if (is_direct_) return copies;
  for (Block& block : blocks_) copies.emplace_back(copy_of(block, {0, block.on_device->bytes()}));
  return copies;
}

std::span<const Edge::Piece> Edge::pieces_of(std::size_t value) {
  const std::int64_t size = sizes_[value];
  if (!pieces_[value].empty() || is_direct_) return pieces_[value];
  const std::int64_t step = std::clamp(round_up(size / kPiecesWanted, 4096), kSmallestPiece, kLargestPiece);
  const std::int64_t start = locations_[value].offset;
  std::vector<Piece> pieces;
  for (std::int64_t begin = 0; begin < size; begin += step) {
    const std::int64_t end = std::min(size, begin + step);
    const Command copy = copy_of(blocks_[block_indices_[value]], {start + begin, start + end});
    pieces.push_back({{begin, end}, device_.record({&copy, 1}, RecordingKind::Brief)});
  }
  return pieces_[value] = std::move(pieces);
}

void Edge::transfer(std::size_t value, InFlight& in_flight) {
  for (const Piece& piece : pieces_of(value)) in_flight.submit(*piece.recording);
}

void Edge::send(std::size_t value, const void* source, InFlight& in_flight) {
  for (const auto& [range, recording] : pieces_of(value)) {
    cpu::parallel_copy(host(value) + range.begin, static_cast<const std::byte*>(source) + range.begin, range.size());
    in_flight.submit(*recording);
    poll_after(range);
  }
}

void Edge::receive(std::span<void* const> destinations, InFlight& in_flight) {
  for (std::size_t value = 0; value < destinations.size(); ++value) transfer(value, in_flight);
  for (std::size_t value = 0; value < destinations.size(); ++value) {
    for (const auto& [range, recording] : pieces_of(value)) {
      in_flight.wait_for_oldest();
      cpu::parallel_copy(static_cast<std::byte*>(destinations[value]) + range.begin, host(value) + range.begin,
                         range.size());
      poll_after(range);
    }
  }
}

}  // namespace recurra::gpu
