#pragma once

#include <mutex>

namespace recurra {

/// A mutex that fork() waits for, so that a child never inherits it locked by a thread that is gone.
/// Hold it briefly. Meanwhile take no other, and neither make nor destroy one.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ~ForkSafeMutex();
};

}  // namespace recurra
