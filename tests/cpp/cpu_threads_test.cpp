// The thread pool, and what a run does about its thread: interrupts and the floating-point mode.
#include <sched.h>
#include <sys/wait.h>

#include <chrono>
#include <ctime>
#include <numeric>
#include <thread>

#include "cpu/parallel_copy.hpp"
#include "cpu/platform/processor.hpp"
#include "cpu_kernel_fixture.hpp"
#include "plan/interrupt.hpp"

namespace recurra::cpu {
namespace {

using namespace std::chrono_literals;

bool runs_each_task_once(const Teamwork& work) {
  std::vector<int> runs(work.tasks);
  run_teamwork(work, [&](std::int64_t task, int /*member*/) { ++runs[task]; });
  return std::ranges::all_of(runs, [](int count) { return count == 1; });
}

/// Two tasks that end only when both have begun.
bool gets_a_second_thread() {
  std::atomic<int> begun = 0;
  std::atomic<bool> met = true;
  run_teamwork({.tasks = 2, .members = 2}, [&](std::int64_t /*task*/, int /*member*/) {
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    for (++begun; begun < 2 && met; std::this_thread::yield()) met = std::chrono::steady_clock::now() < deadline;
  });
  return met;
}

TEST(ThreadPool, ServesManyCallersAtOnce) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 6; ++caller) {
    callers.emplace_back([caller] {
      for (int round = 0; round < 500; ++round) {
        EXPECT_TRUE(runs_each_task_once({.tasks = round % 23, .members = 1 + caller, .backwards = round % 2 == 0}));
      }
    });
  }
}

TEST(ThreadPool, PassesOnAHelpersException) {
  std::atomic<bool> thrown = false;
  const auto task = [&](std::int64_t /*task*/, int member) {
    while (member == 0 && !thrown) std::this_thread::yield();
    if (member != 0 && !thrown.exchange(true)) throw std::range_error("from a helper");
  };
  EXPECT_THROW(run_teamwork({.tasks = 8, .members = 3}, task), std::range_error);
  EXPECT_TRUE(gets_a_second_thread());
}

TEST(ThreadPool, SleepsWhenIdleAndWakesAgain) {
  ASSERT_TRUE(gets_a_second_thread());
  std::this_thread::sleep_for(100ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
  EXPECT_TRUE(gets_a_second_thread());
}

TEST(ThreadPool, WorksAfterFork) {
  ASSERT_TRUE(gets_a_second_thread());
  const pid_t child = fork();
  if (child == 0) _exit(gets_a_second_thread() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, RespectsAffinity) {
  std::jthread([] {
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(usable_cores(), 1);
  }).join();
}

TEST(ParallelCopy, CopiesAnySize) {
  for (const std::size_t count : {0, 1, 1000, 1'000'003}) {
    std::vector<int> source(count);
    std::iota(source.begin(), source.end(), 1);
    std::vector<int> target(count + 1);
    parallel_copy(target.data(), source.data(), count * sizeof(int));
    source.push_back(0);
    EXPECT_EQ(target, source);
  }
}

using RunTest = KernelTest;

TEST_P(RunTest, StopsLongWorkWhenAsked) {
  Value x = random_values({1});
  x.view = {{8, 1LL << 20, 1LL << 20}, {0, 0, 0}};
  const auto executable = compile({Reduce{Reduction::Sum, 2, 1, expression({operand(0)})}, {x}, {output({8})}});
  set_interrupt_check([] { throw std::range_error("stop"); });
  EXPECT_THROW(run(*executable), std::range_error);
  set_interrupt_check(nullptr);
}

TEST_P(RunTest, FlushesDenormalsInProductsAlone) {
  const Value tiny = filled(add(Role::Input, {8, 8}), [](const Dims&) { return 1e-40; });
  const Value product = output({8, 8});
  run({MatMul(), {tiny, random_values({8, 8}, Role::Constant)}, {product}});
  EXPECT_TRUE(matches(product, [](const Dims&) { return 0; }));
  const Value sum = output({8, 8});
  run({Map{expression({operand(0), term(ScalarOp::Add, {0, 0})})}, {tiny}, {sum}});
  EXPECT_GT(at(sum, {7, 7}), 1.9e-40);
}

INSTANTIATE_TEST_SUITE_P(Cpu, RunTest, testing::ValuesIn(machines()), machine_name);

}  // namespace
}  // namespace recurra::cpu
