#pragma once

#include <gtest/gtest.h>

#include <string>

#include "recurra/error.hpp"

namespace recurra {

/// The message of the Error that `call` throws.
template <class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace recurra

#define EXPECT_ERROR(statement, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, error_of([&] { statement; }))
