#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <typeindex>
#include <vector>

#include "graph/constant.hpp"

namespace recurra::cpu {

/// Packed weights, shared by the plans of a session. They last as long as a plan uses them. Thread-safe.
class WeightCache {
 public:
  /// What `make` gives, or gave for the same contents and the same way of packing them. It may get parts from here.
  template <class T, class Make>
  std::shared_ptr<const T> get(Digest contents, Dims packing, const Make& make) {
    const std::lock_guard lock(mutex_);
    Key key(contents, typeid(T), std::move(packing));
    if (auto found = entries_[key].lock()) return std::static_pointer_cast<const T>(found);
    auto made = std::make_shared<const T>(make());
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    entries_[std::move(key)] = made;
    return made;
  }

 private:
  using Key = std::tuple<Digest, std::type_index, Dims>;
  std::recursive_mutex mutex_;
  std::map<Key, std::weak_ptr<const void>> entries_;
};

}  // namespace recurra::cpu
