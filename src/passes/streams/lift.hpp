#pragma once

#include <cstdint>
#include <vector>

#include "passes/streams/assembler.hpp"

namespace recurra::streams {

/// The node's inputs for `rows` rows, from where their tensors lie.
std::vector<Value> lift_inputs(const Node& node, const std::vector<Rows>& places, std::int64_t rows);

/// Adds the work of one of the frame's nodes for `rows` rows, which are the first axis of each of `inputs`.
/// Its outputs get new tensors, which are noted in `places`. Work that is the same for all rows is done once.
void lift_node(Assembler& assembler, const Node& node, std::vector<Value> inputs, std::int64_t rows,
               std::vector<Rows>& places);

/// The same for a Recurrence that takes `frames` frames as further steps. Its x and y have frames * rows rows, and
/// its initial and final states have `rows`.
void lift_recurrence(Assembler& assembler, const Node& node, std::vector<Value> inputs, std::int64_t frames,
                     std::int64_t rows, std::vector<Rows>& places);

}  // namespace recurra::streams
