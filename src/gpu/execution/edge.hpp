#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpu/execution/context.hpp"
#include "gpu/execution/in_flight.hpp"

namespace recurra::gpu {

/// A graph's inputs, or its outputs: their device memory, and a pinned mirror of it that is made on first use.
/// They lie side by side, so that one copy moves them all. Where the device shares the host's memory, there is only
/// one.
class Edge {
 public:
  /// `direction` is Memory::Upload for inputs and Memory::Download for outputs.
  Edge(std::span<const Value> values, Memory direction, const Context& context);

  std::span<const Location> locations() const { return locations_; }
  std::size_t bytes(std::size_t value) const { return static_cast<std::size_t>(sizes_[value]); }
  std::byte* host(std::size_t value);
  std::int64_t memory_bytes() const;

  /// Whether the values are large enough for send() and receive() to beat a copy in the run's own submission.
  bool moves_in_pieces() const { return moves_in_pieces_; }
  /// Commands that move every value between the mirror and the device.
  std::vector<Command> whole_transfer();
  /// Starts moving one value between the mirror and the device.
  void transfer(std::size_t value, InFlight& in_flight);
  /// Copies an array to the mirror piece by piece, and starts each on its way while the next is copied.
  void send(std::size_t value, const void* source, InFlight& in_flight);
  /// The reverse, for all values at once. `in_flight` must be empty.
  void receive(std::span<void* const> destinations, InFlight& in_flight);

 private:
  struct Block {
    std::shared_ptr<Buffer> on_device;
    std::shared_ptr<Buffer> mirror;
  };
  struct Piece {
    ByteRange range;  ///< Within its value.
    std::unique_ptr<Recording> recording;
  };

  CopyBytes copy_of(Block& block, ByteRange range);
  Buffer& mirror_of(Block& block);
  std::span<const Piece> pieces_of(std::size_t value);

  Device& device_;
  Memory direction_;
  bool is_direct_;
  bool moves_in_pieces_ = false;
  std::vector<std::int64_t> sizes_;
  std::vector<int> block_indices_;
  std::vector<Block> blocks_;
  std::vector<Location> locations_;
  std::vector<std::vector<Piece>> pieces_;
};

}  // namespace recurra::gpu
