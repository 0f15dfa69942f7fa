#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/stack_vector.hpp"
#include "runtime/streams/branches.hpp"

// What each kind of call does with the rows that reach a trace of the model.

namespace recurra::streams {

/// Runs the rows, into outputs that are allocated when the first trace tells their shapes.
class Advancer final : public RouteVisitor {
 public:
  /// `named` are the outputs that the caller insists on.
  Advancer(const Engine& engine, const Call& call, OutputAllocator& outputs, std::span<const OutputBuffer> named);

  /// Allocates the outputs, or checks that `frame` agrees with them.
  void prepare(const Frame& frame);
  void at_model(StreamProgram& model, std::span<Row> rows) override;

  bool to_end = false;  ///< All the frames that a row has left, or just its next.

 private:
  void allocate(const Frame& frame);

  const Model& model_;
  const Signature& signature_;
  const Call& call_;
  OutputAllocator& outputs_;
  std::span<const OutputBuffer> named_;
  bool is_allocated_ = false;
  StackVector<Sink, 64> sinks_;
  StackVector<std::pair<std::size_t, Shape>, 64> shapes_;
};

class Warmer final : public RouteVisitor {
 public:
  explicit Warmer(const Call& call) : call_(call) {}

  void at_probe(StreamProgram& probe, std::span<const Row> rows) override { warm_up(probe, rows[0], {call_.sources}); }
  void at_model(StreamProgram& model, std::span<Row> rows) override { at_probe(model, rows); }

 private:
  const Call& call_;
};

class Explainer final : public RouteVisitor {
 public:
  Explainer(const DeviceDescription& device, std::int64_t frames) : device_(device), frames_(frames) {}

  void at_probe(StreamProgram& probe, std::span<const Row> rows) override;
  void at_model(StreamProgram& model, std::span<Row> rows) override;

  std::string lines;

 private:
  const DeviceDescription& device_;
  std::int64_t frames_;
  std::vector<std::string> host_reads_;
};

}  // namespace recurra::streams
