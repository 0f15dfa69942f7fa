#include "import/onnx/file/loader.hpp"

#include <tuple>

#include "graph/text.hpp"
#include "import/common/limits.hpp"
#include "import/onnx/file/scope.hpp"
#include "import/onnx/file/tensors.hpp"
#include "import/onnx/operator.hpp"

namespace recurra::onnx {
namespace {

constexpr std::int64_t kNewestOpset = 29;
// Before this version of the format every initializer was listed among the inputs, and none could be fed.
constexpr std::int64_t kFirstVersionWithDefaults = 4;
// What a node may hold and still count as one against the limit.
constexpr std::size_t kBytesOfOneNode = 1024;

enum AttributeKind : std::uint8_t { kNumber = 1, kInteger, kWord, kTensor, kGraph, kNumbers, kIntegers, kWords };

using Nodes = std::span<const recurra_wire_Node* const>;
// Domain, name and overload.
using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;

class Loader {
 public:
  Loader(const recurra_wire_Model* parsed, const ModelBytes& file, Model& description)
      : parsed_(parsed), description_(description), tensors_(file, description.shifts, refusals_) {}

  Program load() {
    for (const recurra_wire_Function* function : list_of(recurra_wire_Model_functions, parsed_)) {
      functions_[{canonical_domain(recurra_wire_Function_domain(function)),
                  view_of(recurra_wire_Function_name(function)), view_of(recurra_wire_Function_overload(function))}] =
          function;
    }
    Context context;
    context.import_opsets(list_of(recurra_wire_Model_opsets, parsed_));
    Scope scope{.context = &context};
    const recurra_wire_Graph* graph = recurra_wire_Model_graph(parsed_);
    program_.main = load_graph(graph, scope, 0);
    describe_edges(graph, scope);
    refusals_.throw_if_any();
    return std::move(program_);
  }

 private:
  void describe_edges(const recurra_wire_Graph* graph, const Scope& scope) {
    for (const recurra_wire_Declaration* input : list_of(recurra_wire_Graph_inputs, graph)) {
      TensorInfo info = read_declaration(input);
      const Slot slot = scope.find(info.name);
      if (!program_.literals[slot].data) {
        check_declaration(input, "input", refusals_);
        description_.inputs.push_back(std::move(info));
      } else if (recurra_wire_Model_ir_version(parsed_) >= kFirstVersionWithDefaults) {
        info.type = program_.literals[slot].type;
        description_.overridable.push_back(std::move(info));
        program_.main.inputs.push_back(slot);
      }
    }
    for (const recurra_wire_Declaration* output : list_of(recurra_wire_Graph_outputs, graph)) {
      check_declaration(output, "output", refusals_);
    }
    description_.outputs = program_.main.declared_outputs;
  }

  // Functions that call one another can make a small file ask for any amount of work.
  void spend(std::size_t bytes) {
    spent_ += bytes;
    if (spent_ / kBytesOfOneNode > kMaxModelNodes) {
      fail("with its functions inlined, the model has more than the limit of {} nodes", kMaxModelNodes);
    }
  }

  std::string_view read_text(upb_StringView string) {
    spend(sizeof(string) + string.size);
    return view_of(string);
  }

  template <class Number>
  std::vector<Number> read_list(std::span<const Number> numbers) {
    spend(numbers.size_bytes());
    return {numbers.begin(), numbers.end()};
  }

  Slot new_slot(Literal literal = {}) {
    program_.literals.push_back(std::move(literal));
    return static_cast<Slot>(program_.literals.size() - 1);
  }

  Block load_graph(const recurra_wire_Graph* graph, Scope& scope, int depth) {
    if (!list_of(recurra_wire_Graph_sparse_initializers, graph).empty()) refusals_.add("sparse initializers");
    for (const recurra_wire_Tensor* tensor : list_of(recurra_wire_Graph_initializers, graph)) {
      scope.slots[read_text(recurra_wire_Tensor_name(tensor))] = new_slot(tensors_.read(tensor));
    }
    Block block;
    for (const recurra_wire_Declaration* input : list_of(recurra_wire_Graph_inputs, graph)) {
      const std::string_view name = read_text(recurra_wire_Declaration_name(input));
      if (name.empty()) fail("a graph has an input without a name");
      if (scope.slots.contains(name) && program_.literals[scope.find(name)].data) continue;
      block.inputs.push_back(new_slot());
      scope.define(name, block.inputs.back());
      block.declared_inputs.push_back(read_declaration(input));
    }
    load_nodes(list_of(recurra_wire_Graph_nodes, graph), scope, depth, block);
    for (const recurra_wire_Declaration* output : list_of(recurra_wire_Graph_outputs, graph)) {
      block.outputs.push_back(scope.find(read_text(recurra_wire_Declaration_name(output))));
      if (block.outputs.back() == kNoSlot) fail("a graph has an output with no value");
      block.declared_outputs.push_back(read_declaration(output));
    }
    order_steps(block);
    return block;
  }

  void load_nodes(Nodes nodes, Scope& scope, int depth, Block& block) {
    if (depth > kMaxNesting) fail("graphs and functions nest deeper than the limit of {}", kMaxNesting);
    // All names come first, because not every exporter writes its nodes in order.
    for (const recurra_wire_Node* node : nodes) {
      spend(kBytesOfOneNode + scope.context->name_prefix.size());
      for (const upb_StringView output : list_of(recurra_wire_Node_outputs, node)) {
        if (!read_text(output).empty()) scope.define(view_of(output), new_slot());
      }
    }
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      const std::string_view op_type = read_text(recurra_wire_Node_op_type(nodes[k]));
      const std::string_view given = read_text(recurra_wire_Node_name(nodes[k]));
      const std::string name = given.empty() ? text("{}_{}", op_type, k) : std::string(given);
      try {
        load_node(nodes[k], {.name = scope.context->name_prefix + name}, scope, depth, block);
      } catch (const Error& error) {
        fail("node {:?}: {}", name, error.what());
      }
    }
  }

  void load_node(const recurra_wire_Node* node, Step step, const Scope& scope, int depth, Block& block) {
    for (const upb_StringView input : list_of(recurra_wire_Node_inputs, node)) {
      step.inputs.push_back(scope.find(read_text(input)));
    }
    for (const upb_StringView output : list_of(recurra_wire_Node_outputs, node)) {
      step.outputs.push_back(scope.find(view_of(output)));
    }
    const std::string_view domain = canonical_domain(recurra_wire_Node_domain(node));
    const std::string_view op_type = view_of(recurra_wire_Node_op_type(node));
    const std::string full_name = text("{}{}{}", domain, domain.empty() ? "" : ".", op_type);
    const ScopedAttributes attributes = scope.attributes_of(node);
    spend(full_name.size() + list_of(recurra_wire_Node_attributes, node).size() * sizeof(Attribute));

    step.op = find_operator(full_name);
    const auto function = functions_.find({domain, op_type, read_text(recurra_wire_Node_overload(node))});
    if (step.op == nullptr && function != functions_.end()) {
      inline_function(function->second, step, attributes, *scope.context, depth + 1, block);
      return;
    }

    // An unsupported node is read too, for what the graphs inside it need.
    for (const auto& [name, attribute] : attributes) {
      spend(name.size());
      if (auto content = load_attribute(attribute, depth)) {
        step.attributes.push_back({std::string(name), std::move(*content)});
      } else if (step.op != nullptr && !ignores_attribute(*step.op, name)) {
        refusals_.add(text("attribute {} of {}", name, full_name));
      }
    }
    ++description_.metadata.operator_counts[full_name];
    if (step.op == nullptr) {
      refusals_.add("operator " + full_name);
      return;
    }
    step.opset = standard_opset(*scope.context, domain);
    check_step(step, refusals_);
    block.steps.push_back(std::move(step));
  }

  // Operators of other domains have one form, which follows the newest standard.
  int standard_opset(const Context& context, std::string_view domain) {
    if (!domain.empty()) return kNewestOpset;
    const Context* importer = &context;
    while (importer != nullptr && !importer->opsets.contains(domain)) importer = importer->caller;
    if (importer == nullptr) fail("the model imports no version of the standard operators");
    const std::int64_t opset = importer->opsets.at(domain);
    if (opset < 1 || opset > kNewestOpset) refusals_.add(text("opset {} (the newest is {})", opset, kNewestOpset));
    return static_cast<int>(opset);
  }

  std::optional<Attribute::Content> load_attribute(const ScopedAttribute& source, int depth) {
    const recurra_wire_Attribute* attribute = source.attribute;
    switch (recurra_wire_Attribute_kind(attribute)) {
      case kNumber:
        return recurra_wire_Attribute_number(attribute);
      case kInteger:
        return recurra_wire_Attribute_integer(attribute);
      case kWord:
        return std::string(read_text(recurra_wire_Attribute_word(attribute)));
      case kNumbers:
        return read_list(list_of(recurra_wire_Attribute_numbers, attribute));
      case kIntegers:
        return read_list(list_of(recurra_wire_Attribute_integers, attribute));
      case kWords: {
        std::vector<std::string> words;
        for (const upb_StringView word : list_of(recurra_wire_Attribute_words, attribute)) {
          words.emplace_back(read_text(word));
        }
        return words;
      }
      case kTensor:
        if (!recurra_wire_Attribute_has_tensor(attribute)) fail("a tensor attribute holds no tensor");
        return tensors_.read(recurra_wire_Attribute_tensor(attribute));
      case kGraph: {
        if (!recurra_wire_Attribute_has_graph(attribute)) fail("a graph attribute holds no graph");
        Scope inner{.context = source.scope->context, .outer = source.scope};
        return std::make_shared<Block>(load_graph(recurra_wire_Attribute_graph(attribute), inner, depth + 1));
      }
      default:
        return std::nullopt;
    }
  }

  void inline_function(const recurra_wire_Function* function, const Step& call, const ScopedAttributes& arguments,
                       const Context& caller, int depth, Block& block) {
    const std::string_view name = view_of(recurra_wire_Function_name(function));
    for (const Context* active = &caller; active != nullptr; active = active->caller) {
      if (active->function == function) fail("the function {:?} calls itself", name);
    }
    const auto inputs = list_of(recurra_wire_Function_inputs, function);
    const auto outputs = list_of(recurra_wire_Function_outputs, function);
    if (call.inputs.size() > inputs.size() || call.outputs.size() > outputs.size()) {
      fail("the function {:?} has {} inputs and {} outputs, but is called with {} and {}", name, inputs.size(),
           outputs.size(), call.inputs.size(), call.outputs.size());
    }

    Context context{.arguments = arguments, .name_prefix = call.name + "/", .function = function, .caller = &caller};
    const auto opsets = list_of(recurra_wire_Function_opsets, function);
    spend(opsets.size() * sizeof(Attribute));
    context.import_opsets(opsets);
    Scope scope{.context = &context};
    for (const recurra_wire_Attribute* fallback : list_of(recurra_wire_Function_defaults, function)) {
      context.arguments.try_emplace(read_text(recurra_wire_Attribute_name(fallback)),
                                    ScopedAttribute{fallback, &scope});
    }
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      scope.define(read_text(inputs[k]), k < call.inputs.size() ? call.inputs[k] : kNoSlot);
    }
    load_nodes(list_of(recurra_wire_Function_nodes, function), scope, depth, block);
    for (std::size_t k = 0; k < call.outputs.size(); ++k) {
      spend(call.name.size());
      block.steps.push_back({.op = find_operator("Identity"),
                             .name = call.name,
                             .inputs = {scope.find(read_text(outputs[k]))},
                             .outputs = {call.outputs[k]}});
    }
  }

  const recurra_wire_Model* parsed_;
  Model& description_;
  Refusals refusals_;
  TensorReader tensors_;
  std::map<FunctionKey, const recurra_wire_Function*> functions_;
  Program program_;
  std::size_t spent_ = 0;
};

}  // namespace

Program load_program(const recurra_wire_Model* parsed, const ModelBytes& file, Model& description) {
  return Loader(parsed, file, description).load();
}

}  // namespace recurra::onnx
