// Warm calls on one thread must be fit for an audio callback: no allocation and no system call.
// A contended lock would show as a system call.

#include <gtest/gtest.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define RECURRA_SANITIZED
#endif
#endif

// Sanitizers have their own malloc and make their own system calls.
#if defined(__GLIBC__) && !defined(RECURRA_SANITIZED) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <functional>

#include "counter_model.hpp"
#include "recurra/recurra.h"

namespace {
thread_local int allocations = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's names for its own allocator.
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

RECURRA_API void* malloc(size_t size) noexcept { return ++allocations, __libc_malloc(size); }
RECURRA_API void* calloc(size_t count, size_t size) noexcept { return ++allocations, __libc_calloc(count, size); }
RECURRA_API void* realloc(void* memory, size_t size) noexcept { return ++allocations, __libc_realloc(memory, size); }
RECURRA_API void* aligned_alloc(size_t unit, size_t size) noexcept {
  return ++allocations, __libc_memalign(unit, size);
}
RECURRA_API int posix_memalign(void** memory, size_t unit, size_t size) noexcept {
  *memory = aligned_alloc(unit, size);
  return *memory != nullptr ? 0 : ENOMEM;
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace recurra::testing {
namespace {

constexpr int kCalls = 20;

int count_allocations(const std::function<void()>& call) {
  call();
  const int before = allocations;
  for (int repeat = 0; repeat < kCalls; ++repeat) call();
  return allocations - before;
}

/// Runs it in a child that the kernel ends at any system call but exit.
bool makes_system_calls(const std::function<void()>& call) {
  std::array<sock_filter, 4> rules = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                                       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)}};
  const sock_fprog filter = {rules.size(), rules.data()};
  const pid_t child = fork();
  if (child == 0) {
    call();
    prctl(PR_SET_DUMPABLE, 0);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
      _exit(1);
    for (int repeat = 0; repeat < kCalls; ++repeat) call();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_FALSE(WIFEXITED(status) && WEXITSTATUS(status) != 0) << "cannot install the filter";
  return WIFSIGNALED(status);
}

void expect_real_time(const char* what, const std::function<void()>& call) {
  EXPECT_EQ(count_allocations(call), 0) << what;
  EXPECT_FALSE(makes_system_calls(call)) << what;
}

void expect_real_time(const InferenceSession& session, const std::vector<Feed>& feeds) {
  const std::vector<Array> outputs = session.run(feeds);
  std::vector<OutputBuffer> buffers;
  for (const Array& output : outputs) {
    buffers.emplace_back(session.get_outputs()[buffers.size()].name, output.type(), output.data(), output.count());
  }
  expect_real_time("run", [&] { session.run(feeds, buffers); });
  Bound bound = session.bind(feeds);
  expect_real_time("bound call", [&] {
    for (const Feed& feed : feeds) bound.set(feed);
    bound.run();
    for (const OutputBuffer& buffer : buffers) bound.read(buffer);
  });
}

TEST(RealTime, TheChecksNoticeOffenders) {
  EXPECT_GE(count_allocations([] { Array(DataType::Float32, {4}); }), kCalls);
  EXPECT_TRUE(makes_system_calls([] { getppid(); }));
}

TEST(RealTime, CallsFromCpp) {
  const InferenceSession session(counter_model(), {.device = "cpu", .threads = 1});
  const std::array<float, 4> x{};
  const std::array<std::int64_t, 1> shape = {4};
  expect_real_time(session, {{"x", std::span(x)}, {"total", std::span(x)}, {"shape", std::span(shape)}});
}

TEST(RealTime, StepsOfStreams) {
  const std::int64_t all = -1;
  const InferenceSession session(
      counter_model(), {.device = "cpu", .constants = {{"shape", Array(DataType::Int64, {1}, &all)}}, .threads = 1});
  Streams streams = session.streams(3, {{"next", "total"}});
  const std::array<float, 6> x{};
  std::array<float, 6> flat{};
  streams.warm({{"x", std::span(x)}});
  expect_real_time("step", [&] {
    streams.step({{"x", std::span(x)}}, {{"flat", std::span(flat)}});
    streams.step({{"x", std::span(x).first(2)}}, {{"flat", std::span(flat).first(2)}}, {1});
  });
}

TEST(RealTime, CallsFromC) {
  std::array<float, 4> x{};
  const std::int64_t size = 4;
  const std::array<recurra_feed, 3> feeds = {{{"x", RECURRA_FLOAT32, x.data(), 4, nullptr, 0},
                                              {"total", RECURRA_FLOAT32, x.data(), 4, nullptr, 0},
                                              {"shape", RECURRA_INT64, &size, 1, nullptr, 0}}};
  const recurra_buffer next = {"next", RECURRA_FLOAT32, x.data(), 4};
  recurra_session* session = nullptr;
  recurra_bound* bound = nullptr;
  ASSERT_EQ(recurra_session_create_from_bytes(counter_model().data(), counter_model().size(), nullptr, &session), 0);
  ASSERT_EQ(recurra_session_bind(session, feeds.data(), feeds.size(), &bound), RECURRA_OK);
  expect_real_time("C", [&] {
    EXPECT_EQ(recurra_session_run_into(session, feeds.data(), feeds.size(), &next, 1), RECURRA_OK);
    EXPECT_EQ(recurra_bound_set(bound, feeds.data()), RECURRA_OK);
    EXPECT_EQ(recurra_bound_run(bound), RECURRA_OK);
    EXPECT_EQ(recurra_bound_read(bound, &next), RECURRA_OK);
  });
  recurra_bound_free(bound);
  recurra_session_free(session);
}

TEST(RealTime, TrainedModels) {
  const char* moved = std::getenv("RECURRA_SHARED");
  const std::filesystem::path folder = std::filesystem::path(moved != nullptr ? moved : RECURRA_SHARED) / "models";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "needs the trained models in " << folder;
  const Array rate = 16000;
  for (const char* file :
       {"silero_vad_v6/silero_vad.onnx", "gtcrn/gtcrn.onnx", "mnist_lstm_tflite/trained_lstm.tflite"}) {
    SCOPED_TRACE(file);
    const InferenceSession session(folder / file, {.device = "cpu", .threads = 1});
    const std::vector<float> zeros(1 << 16);
    std::vector<Feed> feeds;
    for (const TensorInfo& input : session.get_inputs()) {
      std::size_t count = input.name == "input" ? 576 : 1;
      for (const Dimension& axis : input.shape.value()) count *= axis.size.value_or(1);
      Feed feed(input.name, std::span(zeros).first(count));
      if (input.name == "input") feed.shape = {1, 576};
      feeds.push_back(input.name == "sr" ? Feed("sr", rate) : feed);
    }
    expect_real_time(session, feeds);
  }
}

}  // namespace
}  // namespace recurra::testing

#endif
