#pragma once

#include <set>
#include <string>

namespace recurra {

/// Gathers all that a model needs and the engine lacks, so that one error can list it.
class Refusals {
 public:
  /// `what` reads as an item of a list: "operator Det", "type string (tensor 'words')". Repeats are dropped.
  void add(std::string what);
  void throw_if_any() const;

 private:
  std::set<std::string> items_;
};

}  // namespace recurra
