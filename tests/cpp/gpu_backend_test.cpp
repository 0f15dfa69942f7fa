#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "expect_error.hpp"
#include "gpu/codegen/terms.hpp"
#include "gpu_kernel_fixture.hpp"
#include "graph/views.hpp"
#include "plan/interrupt.hpp"
#include "plan/tuning_progress.hpp"
#include "recurra/counters.hpp"

// What the back end does round its kernels: transfers, submissions, failures, state and tuning.

namespace recurra::gpu {
namespace {

using enum ScalarOp;

class Execution : public GpuTest {
 protected:
  // Each link reads the two before it, so the arena is reused as soon as it may be.
  void add_chain(std::int64_t count, int links) {
    std::vector<Value> values = {dense_input({count}), dense_input({count})};
    for (int link = 1; link <= links; ++link) {
      values.push_back(add_map(Sub, {values[link], values[link - 1]},
                               dense(link < links ? Role::Temporary : Role::Output, {count})));
    }
  }

  Value add_gather(const Value& table, const Value& index) {
    const Value output = dense(Role::Output, index.shape());
    add({Gather{}, {broadcast_to(table, {index.count(), table.count()}), index}, {output}, {"look_up"}});
    return output;
  }
};

TEST_P(Execution, ABoundRunOfOneNodeIsOneLaunchInOneSubmission) {
  add_chain(1000, 1);
  const auto executable = compile("direct_memory=0");
  const std::int64_t unstaged = executable->memory_bytes();
  const auto before = gpu_counters().at("submissions");
  executable->start(Transfers::None);
  executable->finish();
  EXPECT_EQ(gpu_counters().at("submissions"), before + 1);
  EXPECT_EQ(executable->launches().size(), 1U);
  EXPECT_EQ(executable->memory_bytes(), unstaged);
  expect_as_on_cpu(*executable);
  EXPECT_EQ(executable->memory_bytes(), 2 * unstaged);
}

TEST_P(Execution, LargeArraysMoveInPieces) {
  add_chain(1'300'001, 2);
  expect_as_on_cpu("direct_memory=0");
  expect_as_on_cpu("direct_memory=0,pipelined_transfers=0");
}

TEST_P(Execution, AGridPastTheLimitTakesSeveralDispatches) {
  add_chain(65'536 * 64 + 5, 1);
  const auto executable = compile("mask=small,map=single threads=64");
  EXPECT_EQ(executable->launches().size(), 2U);
  expect_as_on_cpu(*executable);
}

TEST_P(Execution, OtherSizesCompileNothing) {
  const auto backend = make_backend(device(), options());
  const auto kernels = [] { return gpu_counters().at("kernels_compiled") + gpu_counters().at("kernels_loaded"); };
  std::optional<std::int64_t> first;
  for (const std::int64_t rows : {5, 6, 64, 1001}) {
    graph_ = {};
    const Value sum = add_map(Add, {dense_input({rows, 16}), broadcast_to(dense_input({16}), {rows, 16})},
                              dense(Role::Temporary, {rows, 16}));
    add({Reduce{Reduction::Sum, 1, 1, identity_expression(Element::F32)}, {sum}, {dense(Role::Output, {rows})}});
    expect_as_on_cpu(*compile(*backend));
    if (!first) first = kernels();
  }
  EXPECT_EQ(kernels(), first);
}

TEST_P(Execution, LongWorkIsCutAndCanBeInterrupted) {
  add_chain(1000, 12);
  const auto executable = compile("submission_us=1");
  set_interrupt_check([] { throw Error("interrupted"); });
  EXPECT_EQ(error_of([&] { run(*executable); }), "interrupted");
  set_interrupt_check(nullptr);
  expect_as_on_cpu(*executable);
  const std::vector<LaunchReport> profile = executable->profile();
  EXPECT_GE(profile.size(), 12U);
  EXPECT_TRUE(std::ranges::is_sorted(profile, {}, &LaunchReport::start_us));
}

TEST_P(Execution, ABadIndexIsAnErrorThatLeavesStateAlone) {
  const Value state = dense(Role::Persistent, {4});
  add_map(Neg, {state}, dense(Role::Output, {4}));
  const Value ones = filled(dense(Role::Input, {4}), [](std::int64_t) { return 1; });
  add({Scatter{broadcast_to(state, {4, 4}).view, Combine::Add},
       {{}, ones, listed<int>({0, 1, 2, 3}, DataType::Int32)},
       {state}});
  const Value index = listed<std::int64_t>({0, -3, 1}, DataType::Int64);
  add_gather(dense_input({3}), index);
  const auto backend = make_backend(device(), options());
  const auto graph = std::make_shared<Graph>(graph_);
  const auto executable = backend->compile(graph, {backend->allocate(16)});
  run(*executable);

  filled(index, [](std::int64_t k) { return k == 1 ? -(std::int64_t{1} << 40) : 0; });
  EXPECT_EQ(
      error_of([&] { run(*executable); }),
      "gather 'look_up': index -1099511627776 at position 1 is out of range: expected -3 to 2 for an axis of size 3");
  EXPECT_NO_THROW(run(*backend->compile(graph, {backend->allocate(16)}, false)));

  filled(index, [](std::int64_t k) { return k; });
  float negated_state = 0;
  std::memcpy(&negated_state, run(*executable)[0].data(), sizeof negated_state);
  EXPECT_EQ(negated_state, -1);
}

TEST_P(Execution, StateIsWrittenLastSoThatAnInterruptionLeavesItAlone) {
  const Value state = dense(Role::Persistent, {1});
  add({Scatter{broadcast_to(state, {1, 1}).view}, {{}, dense_input({1}), listed<int>({0}, DataType::Int32)}, {state}});
  add_chain(8, 1);
  BackendOptions with_images = options();
  with_images.storage = Storage::Image;
  const auto backend = make_backend(device(), with_images);
  EXPECT_EQ(backend->compile(std::make_shared<Graph>(graph_), {backend->allocate(4)})->launches().back().primitive,
            "scatter");
}

TEST_P(Execution, SurplusOperandsShareABinding) {
  Node node = {Map{}};
  Expression& expression = std::get<Map>(node.primitive).expression;
  for (std::int32_t k = 0; k < 9; ++k) {
    const DataType type = k % 3 == 0 ? DataType::Int64 : DataType::Float32;
    node.inputs.push_back(random_input({5, 4}, type));
    node.outputs.push_back(strided(Role::Output, {5, 4}, type));
    expression.terms.push_back({ScalarOp::Operand, element_of(type), {}, k});
    expression.results.push_back(k);
  }
  add(node);
  expect_as_on_cpu("mask=small");
}

class Tuning : public Execution {
 protected:
  Tuning() {
    std::filesystem::remove(file_);
    setenv("RECURRA_TUNING_FILE", file_.c_str(), 1);
    set_tuning_listener([this](const TuningProgress& progress) { heard_.push_back(progress); });
    add_chain(4096, 1);
  }
  ~Tuning() override {
    set_tuning_listener({});
    unsetenv("RECURRA_TUNING_FILE");
    std::filesystem::remove(file_);
  }

  // Two candidates that promise to be the fastest: one writes nothing, and one all but the last element.
  static std::vector<Candidate> with_wrong_ones(const Node& node, const Target& target) {
    std::vector<Candidate> candidates = built_in_candidates(node, target);
    if (node.outputs[0].count() != 4096) return candidates;
    Node shorter = node;
    for (auto* values : {&shorter.inputs, &shorter.outputs}) {
      for (Value& value : *values) value = slice(value, 0, 0, 4095);
    }
    candidates.push_back({"short", {}, {}, 0.1, false, [shorter](Schedule& schedule) { schedule.run(shorter); }});
    candidates.push_back({"idle", {}, {}, 0.2, false, [](Schedule&) {}});
    return candidates;
  }

  std::unique_ptr<Executable> compile_tuned(bool tune, Storage storage = Storage::Buffer) {
    BackendOptions chosen = options("tune_candidates=3");
    chosen.tune = tune;
    chosen.storage = storage;
    return compile(*make_backend(device(), chosen, storage == Storage::Auto ? built_in_candidates : with_wrong_ones));
  }

  std::filesystem::path file_ = testing::TempDir() + "recurra_tuning_" + std::to_string(getpid()) + ".json";
  std::vector<TuningProgress> heard_;
};

TEST_P(Tuning, RejectsWrongCandidatesAndLaterSessionsTimeNothing) {
  expect_as_on_cpu(*compile_tuned(true));
  ASSERT_FALSE(heard_.empty());
  const TuningProgress result = heard_.back();
  EXPECT_EQ(result.rejected, 2);
  EXPECT_EQ(result.timed, 1);

  heard_.clear();
  for (const bool tune : {true, false}) {
    const LaunchReport launch = compile_tuned(tune)->launches().at(0);
    EXPECT_EQ(launch.kernel, result.winner);
    EXPECT_TRUE(launch.reason.starts_with("tuned"));
  }
  EXPECT_TRUE(heard_.empty());
}

TEST_P(Tuning, TimesBothStoragesAndReplacesAFileThatItCannotUse) {
  for (const char* contents : {R"({"version": 1, "devices": [)", R"({"version": 999, "devices": {}})", "[3]"}) {
    std::ofstream(file_) << contents;
    heard_.clear();
    expect_as_on_cpu(*compile_tuned(true, Storage::Auto));
    const auto storage = std::ranges::find(heard_, "storage", &TuningProgress::problem);
    ASSERT_NE(storage, heard_.end());
    EXPECT_EQ(storage->timed, 2);
  }
  heard_.clear();
  compile_tuned(true, Storage::Auto);
  EXPECT_TRUE(heard_.empty());
}

INSTANTIATE_TEST_SUITE_P(Gpu, Execution, testing::ValuesIn(each_api()), setting_name);
INSTANTIATE_TEST_SUITE_P(Gpu, Tuning, testing::ValuesIn(each_api()), setting_name);

}  // namespace
}  // namespace recurra::gpu
