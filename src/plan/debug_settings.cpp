#include "plan/debug_settings.hpp"

#include <charconv>
#include <cstdlib>
#include <sstream>

#include "graph/text.hpp"

namespace recurra {

DebugSettings DebugSettings::from_environment() {
  DebugSettings settings;
  const char* variable = std::getenv("RECURRA_DEBUG");
  if (variable == nullptr) return settings;
  std::istringstream items(variable);
  for (std::string item; std::getline(items, item, ',');) {
    if (item.empty()) continue;
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos) fail("RECURRA_DEBUG: expected name=value, got '{}'", item);
    settings.values_[item.substr(0, equals)] = item.substr(equals + 1);
  }
  return settings;
}

std::optional<std::string_view> DebugSettings::text(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return std::nullopt;
  return found->second;
}

std::int64_t DebugSettings::integer(std::string_view name, std::int64_t otherwise) const {
  const auto value = text(name);
  if (!value) return otherwise;
  std::int64_t number = 0;
  const char* end = value->data() + value->size();
  const auto parsed = std::from_chars(value->data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    fail("RECURRA_DEBUG: expected an integer for {}, got '{}'", name, *value);
  }
  return number;
}

}  // namespace recurra
