#pragma once

#include <cstdint>

namespace recurra::cpu {

constexpr int kMaxThreads = 64;

/// Tasks for a team of threads. Member 0 is the caller.
struct Teamwork {
  std::int64_t tasks = 0;
  int members = 1;
  /// Member m asks first for the pool's thread `first_thread + m * thread_step`, counting the caller as thread 0.
  /// It then meets the same share of repeated work, whose data is still in its cache.
  int first_thread = 0;
  int thread_step = 1;
  bool backwards = false;  ///< The order within each member's share.
};

/// Runs every task once, on the caller and on those of the process's threads that are free. Members that finish take
/// over what others have not begun, so nobody waits for a thread that is asleep, busy or without a core.
/// If tasks throw, the rest are dropped and one exception comes back: the caller's own, if it has one.
void run_teamwork(const Teamwork& work, void (*run)(const void* closure, std::int64_t task, int member),
                  const void* closure);

template <class Function>
void run_teamwork(const Teamwork& work, const Function& function) {
  run_teamwork(
      work,
      [](const void* closure, std::int64_t task, int member) {
        (*static_cast<const Function*>(closure))(task, member);
      },
      &function);
}

}  // namespace recurra::cpu
