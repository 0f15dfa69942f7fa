#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "passes/cells/step.hpp"

// Which of a step's sources is its previous output. Any that has the right width gives the same arithmetic, but only
// the true one lets steps chain, in this graph or across calls.

namespace recurra::cells {

/// A cell's weights, as one of its steps has them.
struct Pattern {
  std::shared_ptr<const Step> step;
  std::size_t recurrent = 0;  ///< Which source is the previous output.
  Value projection;           ///< [output, hidden], or absent.
};

/// A step as a use of a Pattern.
struct Use {
  std::shared_ptr<const Step> step;
  Pattern pattern;
  std::vector<Value> inputs;  ///< In the order of the pattern's sources.
  Value previous_h;           ///< Absent when it is zero.
  Value h;                    ///< After the projection.
};

/// The step as a use of `pattern`, if it has those weights wherever they have an effect.
std::optional<Use> use_of(const Links& links, const std::shared_ptr<const Step>& step, const Pattern& pattern);
/// The pattern of `next`, if one of its sources is the output of `previous`, whose state it also takes.
std::optional<Pattern> pattern_between(const Links& links, const Step& previous,
                                       const std::shared_ptr<const Step>& next);
/// The likely pattern of a step that has no neighbour, if it looks like a cell at all.
std::optional<Pattern> pattern_of_lone(const Links& links, const std::shared_ptr<const Step>& step);

}  // namespace recurra::cells
