#include "gpu/execution/gpu_executable.hpp"

#include "cpu/parallel_copy.hpp"
#include "plan/interrupt.hpp"

namespace recurra::gpu {
namespace {

/// One submission waits behind the running one, so that the device is never idle between them.
constexpr std::size_t kSubmissionsAhead = 2;
constexpr double kLongestBriefUs = 4000;

void append_after_barrier(std::vector<Command>& commands, const std::vector<Command>& later) {
  if (!commands.empty() && !later.empty()) commands.emplace_back(Barrier{});
  commands.insert(commands.end(), later.begin(), later.end());
}

}  // namespace

GpuExecutable::GpuExecutable(std::shared_ptr<Context> context, std::shared_ptr<const Graph> graph,
                             std::vector<Location> persistent, PlanRequest request, Recovery recovery)
    : context_(std::move(context)),
      graph_(std::move(graph)),
      persistent_(std::move(persistent)),
      request_(std::move(request)),
      recovery_(recovery),
      inputs_(graph_->inputs, Memory::Upload, *context_),
      outputs_(graph_->outputs, Memory::Download, *context_) {
  prepare();
}

// The edges stay, so a new program finds the inputs where the old one did.
void GpuExecutable::prepare() {
  request_.rules.stall_refusal = stall_refusal(context_->capabilities());
  const std::unique_ptr<Plan> plan = make_plan(*graph_, context_->capabilities(), context_->options, request_);
  auto program =
      std::make_unique<Program>(*plan, OuterMemory{inputs_.locations(), outputs_.locations(), persistent_}, *context_);
  recordings_ = {};
  program_ = std::move(program);
}

template <class Work>
void GpuExecutable::guarded(const Work& work) {
  try {
    work();
  } catch (...) {
    in_flight_.abandon();
    program_->take_failure();
    throw;
  }
}

const GpuExecutable::Recordings& GpuExecutable::recordings(unsigned extras) {
  if (!recordings_[extras].empty()) return recordings_[extras];
  const std::vector<Submission>& submissions = program_->submissions();
  const bool is_brief = submissions.size() == 1 && submissions.front().estimate_us <= kLongestBriefUs;
  const RecordingKind untimed = is_brief ? RecordingKind::Brief : RecordingKind::Ordinary;
  Recordings made;
  for (const Submission& submission : submissions) {
    std::vector<Command> commands;
    if ((extras & kUploads) != 0 && &submission == &submissions.front()) commands = inputs_.whole_transfer();
    append_after_barrier(commands, submission.commands);
    if ((extras & kDownloads) != 0 && &submission == &submissions.back()) {
      append_after_barrier(commands, outputs_.whole_transfer());
    }
    made.push_back(context_->device->record(commands, (extras & kTimed) != 0 ? RecordingKind::Timed : untimed));
  }
  return recordings_[extras] = std::move(made);
}

void GpuExecutable::submit_next() { in_flight_.submit(*recordings_[extras_][submitted_++]); }

void GpuExecutable::begin(unsigned extras) {
  const std::size_t count = std::min(recordings(extras).size(), kSubmissionsAhead);
  extras_ = extras;
  submitted_ = 0;
  while (submitted_ < count) submit_next();
}

bool GpuExecutable::rule_out(Failure failure) {
  if (recovery_ == Recovery::None) return false;
  if (failure == Failure::OutOfRange) return std::exchange(request_.may_use_matrix_units, false);
  if (failure != Failure::Stall || !request_.rules.stall_refusal.empty()) return false;
  remember_stall(context_->capabilities());
  return true;
}

void GpuExecutable::wait_for_run() {
  while (submitted_ < recordings_[extras_].size()) {
    while (in_flight_.size() >= kSubmissionsAhead) in_flight_.wait_for_oldest();
    poll_interrupt();
    submit_next();
  }
  in_flight_.wait_for_all();
  const std::optional<FailureReport> failure = program_->take_failure();
  if (!failure) return;
  if (!rule_out(failure->failure())) program_->raise(*failure);
  // Inputs are never written and state only by a run that has not failed, so the run can simply be repeated.
  prepare();
  begin(extras_);
  wait_for_run();
}

void GpuExecutable::start(Transfers transfers) {
  guarded([&] { begin(transfers == Transfers::All ? kUploads | kDownloads : 0); });
}

void GpuExecutable::finish() {
  guarded([&] { wait_for_run(); });
}

void GpuExecutable::run(std::span<const void* const> inputs, std::span<void* const> outputs) {
  guarded([&] {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (inputs_.moves_in_pieces()) {
        inputs_.send(k, inputs[k], in_flight_);
      } else if (inputs_.bytes(k) > 0) {
        cpu::parallel_copy(inputs_.host(k), inputs[k], inputs_.bytes(k));
      }
    }
    begin((inputs_.moves_in_pieces() ? 0 : kUploads) | (outputs_.moves_in_pieces() ? 0 : kDownloads));
    wait_for_run();
    if (outputs_.moves_in_pieces()) return outputs_.receive(outputs, in_flight_);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (outputs_.bytes(k) > 0) cpu::parallel_copy(outputs[k], outputs_.host(k), outputs_.bytes(k));
    }
  });
}

void GpuExecutable::transfer(Edge& edge, std::size_t value) {
  guarded([&] {
    edge.transfer(value, in_flight_);
    in_flight_.wait_for_all();
  });
}

void GpuExecutable::fill_outputs(std::uint32_t word) {
  std::vector<Command> fills;
  for (std::size_t k = 0; k < outputs_.locations().size(); ++k) {
    const auto bytes = static_cast<std::int64_t>(outputs_.bytes(k));
    fills.emplace_back(FillWords{outputs_.locations()[k].range({0, padded_bytes(bytes)}), word});
  }
  run_once(fills, *context_->device);
}

std::vector<LaunchReport> GpuExecutable::launches() const {
  std::vector<LaunchReport> reports;
  for (const Submission& submission : program_->submissions()) {
    for (const int report : submission.reports) reports.push_back(program_->report(report));
  }
  return reports;
}

std::vector<LaunchReport> GpuExecutable::profile() {
  guarded([&] {
    begin(kTimed);
    wait_for_run();
  });
  std::vector<LaunchReport> reports = launches();
  auto report = reports.begin();
  double finished_us = 0;
  for (std::size_t k = 0; k < recordings_[kTimed].size(); ++k) {
    const std::vector<Command>& commands = program_->submissions()[k].commands;
    const std::vector<std::array<double, 2>> times = recordings_[kTimed][k]->times();
    const double origin_us = finished_us;
    for (std::size_t command = 0; command < commands.size(); ++command) {
      if (std::holds_alternative<Barrier>(commands[command])) continue;
      const auto [start_us, end_us] = times[command];
      report->start_us = origin_us + start_us;
      (report++)->duration_us = end_us - start_us;
      finished_us = std::max(finished_us, origin_us + end_us);
    }
  }
  return reports;
}

std::int64_t GpuExecutable::memory_bytes() const {
  return program_->memory_bytes() + inputs_.memory_bytes() + outputs_.memory_bytes();
}

}  // namespace recurra::gpu
