#include "cpu/platform/thread_pool.hpp"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <exception>
#include <new>
#include <system_error>
#include <thread>

#include "cpu/platform/aligned_buffer.hpp"

namespace recurra::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// Waits actively for a while, and says whether `ready` came true. It soon offers the core to any thread without one.
template <class Condition>
bool spin_until(const Condition& ready) {
  constexpr auto kSelfishTime = std::chrono::microseconds(5);
  constexpr auto kPatience = std::chrono::microseconds(200);
  if (ready()) return true;
  const Clock::time_point start = Clock::now();
  for (Clock::duration waited = {}; waited < kPatience; waited = Clock::now() - start) {
    for (int attempt = 0; attempt < 32; ++attempt) {
      if (ready()) return true;
      hwy::Pause();
    }
    if (waited > kSelfishTime) std::this_thread::yield();
  }
  return false;
}

class Job {
 public:
  Job(const Teamwork& work, void (*run)(const void*, std::int64_t, int), const void* closure)
      : work_(work), run_(run), closure_(closure) {
    for (int member = 0; member < work.members; ++member) shares_[member].claimed = 0;
  }

  void take_part(int member) noexcept {
    try {
      for (int turn = 0; turn < work_.members; ++turn) run_share((member + turn) % work_.members, member);
    } catch (...) {
      if (member == 0) {
        failed_.store(true);
        callers_error_ = std::current_exception();
      } else if (!failed_.exchange(true)) {
        helpers_error_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (failed_.load(std::memory_order_relaxed))
      std::rethrow_exception(callers_error_ ? callers_error_ : helpers_error_);
  }

 private:
  /// A plain integer, so that the shares of absent members cost nothing to set up.
  struct alignas(kCacheLine) Share {
    std::int64_t claimed;
  };

  void run_share(int owner, int member) {
    const std::int64_t first = work_.tasks * owner / work_.members;
    const std::int64_t count = work_.tasks * (owner + 1) / work_.members - first;
    std::int64_t* claimed = &shares_[owner].claimed;
    while (__atomic_load_n(claimed, __ATOMIC_RELAXED) < count && !failed_.load(std::memory_order_relaxed)) {
      const std::int64_t index = __atomic_fetch_add(claimed, 1, __ATOMIC_RELAXED);
      if (index < count) run_(closure_, first + (work_.backwards ? count - 1 - index : index), member);
    }
  }

  Teamwork work_;
  void (*run_)(const void*, std::int64_t, int);
  const void* closure_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr callers_error_;
  std::exception_ptr helpers_error_;
  std::array<Share, kMaxThreads> shares_;
};

/// One of the pool's threads. A caller reserves it, offers it a job, and at the end either takes the offer back or
/// waits for it to be done.
class alignas(kCacheLine) Helper {
 public:
  bool offer(Job& job, int member) {
    if (reserved_.exchange(true, std::memory_order_acquire)) return false;
    if (!started_ && !start()) {
      reserved_.store(false, std::memory_order_release);
      return false;
    }
    job_ = &job;
    member_ = member;
    if (state_.exchange(kOffered) == kAsleep) state_.notify_all();
    return true;
  }

  void release() {
    const auto done = [&] { return state_.load(std::memory_order_acquire) <= kIdle; };
    if (!change(kOffered, kIdle) && !spin_until(done) && change(kWorking, kAwaited)) state_.wait(kAwaited);
    reserved_.store(false, std::memory_order_release);
  }

 private:
  enum State : int { kAsleep, kIdle, kOffered, kWorking, kAwaited };  // NOLINT(performance-enum-size): a futex

  bool change(int from, int to) { return state_.compare_exchange_strong(from, to); }

  bool start() {
    try {
      std::thread([this] { serve(); }).detach();
      started_ = true;
    } catch (const std::system_error&) {
      started_ = false;  // The process may have no more threads. The caller does the work.
    }
    return started_;
  }

  [[noreturn]] void serve() {
    std::fesetenv(FE_DFL_ENV);  // The thread that started this one may have been flushing denormals.

    for (;;) {
      const auto offered = [&] { return state_.load(std::memory_order_relaxed) == kOffered; };
      if (!spin_until(offered) && change(kIdle, kAsleep)) state_.wait(kAsleep);
      if (!change(kOffered, kWorking)) continue;
      job_->take_part(member_);
      if (state_.exchange(kIdle) == kAwaited) state_.notify_all();
    }
  }

  std::atomic<int> state_ = kIdle;
  Job* job_ = nullptr;
  int member_ = 0;
  alignas(kCacheLine) std::atomic<bool> reserved_ = false;
  bool started_ = false;
};

struct Pool {
  std::array<Helper, kMaxThreads> helpers;  ///< The first stands for the caller, and is never used.
  std::atomic<int> size = 1;                ///< The most threads that one caller has asked for.
};

// It has no destructor, so its threads may outlive main().
constinit Pool pool;

// A child process has none of the threads, and starts its own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { new (&pool) Pool; });

}  // namespace

void run_teamwork(const Teamwork& work, void (*run)(const void*, std::int64_t, int), const void* closure) {
  const int wanted = work.first_thread + (work.members - 1) * work.thread_step + 1;
  int size = pool.size.load(std::memory_order_relaxed);
  while (size < wanted && !pool.size.compare_exchange_weak(size, wanted)) {
  }
  size = std::max(size, wanted);

  Job job(work, run, closure);
  std::array<Helper*, kMaxThreads> team;
  int members = 1;
  // Each thread is asked at most once beyond the members' first choices.
  for (int spare = size - 1; members < work.members; ++members) {
    Helper* helper = &pool.helpers[work.first_thread + members * work.thread_step];
    bool accepted = helper->offer(job, members);
    for (; !accepted && spare > 0; --spare) {
      helper = &pool.helpers[spare];
      accepted = helper->offer(job, members);
    }
    if (!accepted) break;
    team[members] = helper;
  }
  job.take_part(0);
  for (int member = 1; member < members; ++member) team[member]->release();
  job.rethrow();
}

}  // namespace recurra::cpu
