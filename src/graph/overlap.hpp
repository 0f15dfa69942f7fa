#pragma once

#include <cstdint>
#include <optional>

#include "graph/view.hpp"

// Which elements two views of one tensor share. rebase(), declared in view.hpp, belongs here too.

namespace recurra {

/// Whether a view that addresses no element twice addresses this one.
bool addresses(const View& view, std::int64_t element);

/// The same elements in two tensors, as two views of one shape.
struct ViewPair {
  View first;
  View second;
};

/// `a` and `b` are views of one tensor, each with a partner of its shape. Returns the parts of the two partners that
/// stand for the elements that `a` and `b` share: empty views if there are none, nothing if strides cannot say.
std::optional<ViewPair> shared_part(const View& a, const View& a_partner, const View& b, const View& b_partner);

}  // namespace recurra
