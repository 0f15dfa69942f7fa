#include "graph/cell.hpp"

#include <algorithm>

#include "graph/hasher.hpp"

namespace recurra {

bool Cell::has_peepholes() const {
  return std::ranges::any_of(gates, [](const Gate& gate) { return static_cast<bool>(gate.peephole); });
}

bool Cell::has_norm() const {
  return std::ranges::any_of(gates, [](const Gate& gate) { return static_cast<bool>(gate.norm_scale); });
}

Digest Cell::digest() const {
  Hasher hasher;
  hasher.add(static_cast<std::int64_t>(kind));
  hasher.add(static_cast<std::int64_t>(coupling));
  hasher.add(input_size);
  hasher.add(hidden_size);
  hasher.add(reverse ? 1 : 0);
  for (const Activation& activation : {gate_activation, candidate_activation, state_activation}) {
    hasher.add(static_cast<std::int64_t>(activation.kind));
    hasher.add_float(activation.alpha);
    hasher.add_float(activation.beta);
  }
  for (const float limit : {gate_clip, cell_clip, projection_clip}) hasher.add_float(limit);
  for (const Gate& gate : gates) {
    for (const Weights* weights :
         {&gate.input, &gate.recurrent, &gate.input_bias, &gate.recurrent_bias, &gate.peephole, &gate.norm_scale}) {
      hasher.add(weights->digest());
    }
  }
  hasher.add(projection.digest());
  hasher.add(projection_bias.digest());
  return hasher.digest();
}

}  // namespace recurra
