#pragma once

#include <fmt/base.h>

#include <string>

#include "recurra/error.hpp"

namespace recurra {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, without fmt/format.h: that header doubles the compile time of a small file.
template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
}

/// Throws Error. Say what was expected and what came.
template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  throw Error(format_arguments(pattern.get(), fmt::make_format_args(arguments...)));
}

}  // namespace recurra
