#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace recurra {

/// Switches for tests and experiments, from RECURRA_DEBUG="name=value,name=value". A session reads them once.
class DebugSettings {
 public:
  static DebugSettings from_environment();

  std::optional<std::string_view> text(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::int64_t otherwise) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace recurra
