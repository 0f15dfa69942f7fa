#include "gpu/execution/program.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/execution/command_list.hpp"

namespace recurra::gpu {
namespace {

static_assert(sizeof(FailureReport) <= kMailboxBytes);

// "image, buffer -> image"
std::string storage_of(std::span<const Binding> bindings) {
  std::array<std::string, 2> sides;
  for (const Binding& binding : bindings) {
    if (binding.tensor == kNoTensor) continue;
    std::string& side = sides[binding.written() ? 1 : 0];
    side += side.empty() ? "" : ", ";
    side += binding.is_image ? "image" : "buffer";
  }
  return sides[0] + (sides[0].empty() ? "-> " : " -> ") + sides[1];
}

LaunchReport report_of(const Choice& choice, const std::string& detail, std::string storage) {
  const auto& [node, selection] = choice;
  return {primitive_name(node->primitive),
          label_of(selection.winner()) + (detail.empty() ? "" : " (" + detail + ")"),
          describe_sizes(*node),
          std::move(storage),
          selection.reason,
          selection.rejected,
          node->origins};
}

void clear_kept_tensors(const Plan& plan, const PlanMemory& memory, Device& device) {
  std::vector<Command> fills;
  for (const auto& [key, tensor] : plan.kept) {
    fills.emplace_back(FillWords{memory.locations[tensor].range({0, plan.graph.tensors[tensor].bytes()}), 0});
  }
  if (!fills.empty()) run_once(fills, device);
}

}  // namespace

/// Turns steps into commands, with barriers where they conflict and a new submission when one grows long.
class Program::Writer {
 public:
  Writer(Program& program, const Plan& plan, std::span<const GeneratedKernel> kernels, Context& context)
      : program_(program),
        plan_(plan),
        kernels_(kernels),
        pipelines_(context.pipelines.acquire(kernels)),
        budget_us_(submission_budget_us(plan.target)),
        overlaps_(context.allows("overlap")) {}

  void write(const Step& step) {
    bind(step);
    const bool commits = writes_state();
    const double step_us = std::max(step.estimate_us, plan_.target.device.launch_us);
    // An interruption must not come between two parts of the state.
    const double so_far_us = program_.submissions_.back().estimate_us;
    if (so_far_us > 0 && so_far_us + step_us > budget_us_ && !(commits && is_committing_)) {
      program_.submissions_.emplace_back();
      hazards_.clear();
    }
    Submission& submission = program_.submissions_.back();
    const bool must_wait = hazards_.needs_barrier(touches_of(step)) || !overlaps_;
    if (must_wait && !submission.commands.empty()) submission.commands.emplace_back(Barrier{});
    const std::size_t before = submission.commands.size();
    step.launch < 0 ? add_fill(step, submission.commands) : add_launch(step, submission.commands);
    submission.reports.insert(submission.reports.end(), submission.commands.size() - before, report_for(step));
    submission.estimate_us += step_us;
    is_committing_ = commits;
  }

 private:
  const Location& location(TensorId tensor) const {
    return tensor == kNoTensor ? program_.mailbox_ : program_.memory_.locations[tensor];
  }

  void bind(const Step& step) {
    if (step.launch < 0) return bindings_.clear();
    const GeneratedKernel& kernel = kernels_[step.launch];
    bindings_ = kernel.bindings;
    arguments_ = kernel.arguments;
    std::ranges::copy(step.arguments, arguments_.begin());
    if (!step.offsets.empty()) move_operands(kernel, step.offsets, plan_.target.device, bindings_, arguments_);
  }

  bool writes_state() const {
    return std::ranges::any_of(bindings_, [&](const Binding& binding) {
      return binding.written() && binding.tensor != kNoTensor &&
             plan_.graph.tensors[binding.tensor].role == Role::Persistent;
    });
  }

  static ByteRange filled_range(const Step& step) {
    const auto size = static_cast<std::int64_t>(byte_size(step.filled.element()));
    return {step.filled.view.offset * size, (step.filled.view.offset + step.filled.count()) * size};
  }

  // The mailbox counts too, so state is written only after all that can fail has finished.
  std::span<const Touch> touches_of(const Step& step) {
    touches_.clear();
    if (step.launch < 0) touches_.push_back(touch_of(location(step.filled.tensor), filled_range(step), true));
    for (const Binding& binding : bindings_) {
      touches_.push_back(touch_of(location(binding.tensor), binding.range, binding.written()));
    }
    return touches_;
  }

  void add_fill(const Step& step, std::vector<Command>& commands) const {
    commands.emplace_back(FillWords{location(step.filled.tensor).range(filled_range(step)), step.word});
  }

  void add_launch(const Step& step, std::vector<Command>& commands) const {
    Dispatch dispatch = {pipelines_[step.launch], {}, arguments_};
    dispatch.bindings.reserve(bindings_.size());
    for (const Binding& binding : bindings_) {
      dispatch.bindings.push_back(location(binding.tensor).bind(binding));
    }
    add_dispatches(std::move(dispatch), step.groups, step.arguments.size(), plan_.target.device, commands);
  }

  int report_for(const Step& step) {
    const auto [known, is_new] = reported_.try_emplace({step.choice, step.launch}, program_.reports_.size());
    if (!is_new) return known->second;
    const Choice& choice = plan_.choices[step.choice];
    if (step.launch < 0) {
      program_.reports_.push_back(report_of(choice, "fill", "-> buffer"));
      program_.reports_.back().primitive = "fill";
      return known->second;
    }
    const Launch& launch = plan_.launches[step.launch];
    program_.reports_.push_back(report_of(choice, launch.detail, storage_of(bindings_)));
    if (launch.reports_failures) program_.sites_.emplace(step.choice, failure_site(*choice.node));
    return known->second;
  }

  Program& program_;
  const Plan& plan_;
  std::span<const GeneratedKernel> kernels_;
  std::vector<const Pipeline*> pipelines_;
  double budget_us_;
  bool overlaps_;

  std::vector<Binding> bindings_;  // Of the current step, as are the arguments.
  std::vector<std::uint32_t> arguments_;
  Hazards hazards_;
  std::vector<Touch> touches_;
  std::map<std::pair<int, int>, int> reported_;
  bool is_committing_ = false;
};

std::vector<GeneratedKernel> generate_kernels(const Plan& plan) {
  std::vector<GeneratedKernel> kernels;
  kernels.reserve(plan.launches.size());
  for (const Launch& launch : plan.launches) {
    kernels.push_back(generate(launch, plan.graph.tensors, plan.images, plan.target.device));
  }
  return kernels;
}

Program::Program(const Plan& plan, const OuterMemory& outer, Context& context) : submissions_(1) {
  const std::vector<GeneratedKernel> kernels = generate_kernels(plan);
  memory_ = place_tensors(plan, kernels, outer, context);
  if (std::ranges::any_of(plan.launches, &Launch::reports_failures)) {
    mailbox_.buffer = context.device->allocate_mailbox(kMailboxBytes);
    std::memset(mailbox_.buffer->host(), 0, kMailboxBytes);
  }
  clear_kept_tensors(plan, memory_, *context.device);
  Writer writer(*this, plan, kernels, context);
  for (const Step& step : plan.steps) writer.write(step);
}

std::optional<FailureReport> Program::take_failure() {
  if (!mailbox_.buffer) return std::nullopt;
  std::byte* words = mailbox_.buffer->host();
  FailureReport report;
  std::memcpy(&report.kind, words, sizeof report.kind);
  if (report.failure() == Failure::None) return std::nullopt;
  std::memcpy(&report, words, sizeof report);
  std::memset(words, 0, kMailboxBytes);
  return report;
}

}  // namespace recurra::gpu
