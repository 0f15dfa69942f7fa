// Finds the state that a model keeps between calls: variable tensors, and resource variables.

#include <algorithm>
#include <set>

#include "graph/text.hpp"
#include "import/tflite/program.hpp"

namespace recurra::tflite {
namespace {

// `element` again and again, or zeros.
ConstantPtr repeated(const Tensor& like, const Constant* element, LoadBudget& budget) {
  const std::int64_t count = element_count(like.shape);
  budget.spend(count);
  const Element kind = element_of(like.type());
  const auto bytes = std::make_shared<std::vector<std::byte>>(count * byte_size(kind));
  for (std::size_t at = 0; element != nullptr && at < bytes->size(); at += byte_size(kind)) {
    std::memcpy(bytes->data() + at, element->data(), byte_size(kind));
  }
  return std::make_shared<Constant>(kind, count, bytes->data(), bytes);
}

void find_variable_tensors(Subgraph& subgraph, Program& program, LoadBudget& budget) {
  std::set<int> written(subgraph.inputs.begin(), subgraph.inputs.end());
  for (const Operator& op : subgraph.operators) {
    const bool is_basic_lstm = op.kind == "LSTM" && op.options<file::Lstm>().basic() != 0;
    for (std::size_t k = 0; k < op.inputs.size(); ++k) {
      if (op.inputs[k] == kAbsent || written.contains(op.inputs[k])) continue;
      Tensor& tensor = subgraph.tensors[op.inputs[k]];
      // The basic LSTM keeps its two states whether or not they are marked.
      if (!tensor.source->is_variable() && !(is_basic_lstm && (k == 1 || k == 4) && !tensor.constant)) continue;
      written.insert(op.inputs[k]);
      tensor.variable = static_cast<int>(program.variables.size());
      program.variables.push_back({tensor.name, tensor.type(), tensor.shape,
                                   tensor.constant ? tensor.constant : repeated(tensor, nullptr, budget)});
    }
    written.insert(op.outputs.begin(), op.outputs.end());
  }
}

class ResourceFinder {
 public:
  ResourceFinder(Program& program, LoadBudget& budget) : program_(program), budget_(budget) {}

  void find() {
    std::set<int> initializers;
    for (auto& [index, subgraph] : program_.subgraphs) {
      for (Operator& op : subgraph.operators) {
        if (op.kind == "VAR_HANDLE") number_handle(index, op);
        if (op.kind == "CALL_ONCE") initializers.insert(op.subgraphs[0]);
      }
    }
    for (const int index : initializers) run_initializer(index);
    for (const auto& [index, subgraph] : program_.subgraphs) {
      if (initializers.contains(index)) continue;
      for (const Operator& op : subgraph.operators) note_uses(index, op);
    }
    if (assigns_through_arguments_) assigned_.insert(passed_on_.begin(), passed_on_.end());
    for (const int index : assigned_) {
      Resource& resource = program_.resources[index];
      if (!resource.contents.initial) continue;
      resource.variable = static_cast<int>(program_.variables.size());
      program_.variables.push_back(resource.contents);
    }
  }

 private:
  void number_handle(int subgraph, Operator& op) {
    const auto& options = op.options<file::VarHandle>();
    const std::pair key(flatbuffers::GetStringView(options.container()), flatbuffers::GetStringView(options.name()));
    budget_.spend(std::ssize(key.first) + std::ssize(key.second));
    const auto [found, is_new] = numbers_.try_emplace(key, static_cast<int>(program_.resources.size()));
    if (is_new) program_.resources.push_back({.contents = {.name = name_of(options.name())}});
    op.resource = found->second;
    for (const int output : op.outputs) handles_[{subgraph, output}] = op.resource;
  }

  int resource_of(int subgraph, int tensor) const {
    const auto found = handles_.find({subgraph, tensor});
    return found == handles_.end() ? kAbsent : found->second;
  }

  // No kernel can run yet, so an initialiser may only assign constants, as converters' do.
  void run_initializer(int index) {
    const Subgraph& subgraph = program_.subgraphs.at(index);
    std::map<int, Variable> computed;
    for (const Operator& op : subgraph.operators) {
      const auto constant = [&](std::size_t k) -> Variable {
        if (k >= op.inputs.size() || op.inputs[k] == kAbsent) fail("{} lacks input {}", op.label, k);
        if (const auto found = computed.find(op.inputs[k]); found != computed.end()) return found->second;
        const Tensor& tensor = subgraph.tensors[op.inputs[k]];
        if (!tensor.constant) fail("{} in CALL_ONCE needs a constant, but got tensor '{}'", op.label, tensor.name);
        return {.type = tensor.type(), .shape = tensor.shape, .initial = tensor.constant};
      };
      if (op.kind == "ASSIGN_VARIABLE") {
        Variable value = constant(1);
        const int resource = resource_of(index, op.inputs[0]);
        if (resource == kAbsent) fail("ASSIGN_VARIABLE in CALL_ONCE needs the result of a VAR_HANDLE");
        value.name = program_.resources[resource].contents.name;
        program_.resources[resource].contents = std::move(value);
      } else if ((op.kind == "QUANTIZE" || op.kind == "DEQUANTIZE") && op.outputs.size() == 1) {
        Variable& value = computed[op.outputs[0]] = constant(0);
        if (!is_float(value.type)) fail("{} in CALL_ONCE needs real values", op.label);
        value.type = DataType::Float32;
      } else if (op.kind == "FILL" && op.outputs.size() == 1) {
        const Tensor& output = subgraph.tensors[op.outputs[0]];
        const Variable element = constant(1);
        if (element.type != output.type() || element.initial->count() != 1)
          fail("{} needs one value of its type", op.label);
        computed[op.outputs[0]] = {{}, output.type(), output.shape, repeated(output, element.initial.get(), budget_)};
      } else if (op.kind != "VAR_HANDLE") {
        fail("operator {} is not supported in CALL_ONCE", op.kind);
      }
    }
  }

  void note_uses(int subgraph, const Operator& op) {
    const bool assigns = op.kind == "ASSIGN_VARIABLE" && op.inputs.size() == 2 && op.inputs[1] != kAbsent;
    if (assigns) {
      const int index = resource_of(subgraph, op.inputs[0]);
      assigns_through_arguments_ |= index == kAbsent;
      if (index == kAbsent) return;
      assigned_.insert(index);
      // Without an initialiser, it starts as zeros in the shape that is assigned.
      Variable& contents = program_.resources[index].contents;
      const Tensor& value = program_.subgraphs.at(subgraph).tensors[op.inputs[1]];
      if (!contents.initial) contents = {contents.name, value.type(), value.shape, repeated(value, nullptr, budget_)};
    } else if (op.kind != "READ_VARIABLE") {
      for (const int input : op.inputs) {
        if (const int index = resource_of(subgraph, input); index != kAbsent) passed_on_.insert(index);
      }
    }
  }

  Program& program_;
  LoadBudget& budget_;
  std::map<std::pair<std::string_view, std::string_view>, int> numbers_;
  std::map<std::pair<int, int>, int> handles_;  // By subgraph and tensor.
  std::set<int> assigned_;
  std::set<int> passed_on_;
  bool assigns_through_arguments_ = false;
};

}  // namespace

void find_variables(Program& program, LoadBudget& budget) {
  for (auto& [index, subgraph] : program.subgraphs) find_variable_tensors(subgraph, program, budget);
  ResourceFinder(program, budget).find();
}

}  // namespace recurra::tflite
