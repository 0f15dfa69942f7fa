#include "import/onnx/operator.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "graph/text.hpp"
#include "import/common/model.hpp"
#include "import/common/refusals.hpp"
#include "import/onnx/types.hpp"

namespace recurra {
namespace onnx {
namespace {

using Registry = std::map<std::string_view, const Operator*>;

const Registry& registry() {
  static const Registry by_name = [] {
    Registry all;
    for (const Operators family : {activation_operators(),     arithmetic_operators(),    attention_operators(),
                                   control_operators(),        convolution_operators(),   creation_operators(),
                                   data_dependent_operators(), indexing_operators(),      linear_attention_operators(),
                                   loss_operators(),           normalization_operators(), packing_operators(),
                                   pooling_operators(),        product_operators(),       quantization_operators(),
                                   recurrent_operators(),      reduction_operators(),     resize_operators(),
                                   sampling_operators(),       sequence_operators(),      shape_operators(),
                                   signal_operators(),         transcendental_operators()}) {
      for (const Operator& op : family) all[op.name] = &op;
    }
    return all;
  }();
  return by_name;
}

// Takes the text before the first `separator` off the front of `list`.
std::string_view take_until(std::string_view& list, char separator) {
  const std::string_view first = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(list.size(), first.size() + 1));
  return first;
}

// What follows "name=" in the operator's list. Empty if any value will do, and nothing if the name is not there.
std::optional<std::string_view> rule_for(const Operator& op, std::string_view name) {
  for (std::string_view rules = op.attributes; !rules.empty();) {
    std::string_view rule = take_until(rules, ' ');
    if (take_until(rule, '=') == name) return rule;
  }
  return std::nullopt;
}

bool is_among(std::string_view value, std::string_view choices) {
  while (!choices.empty()) {
    if (take_until(choices, '|') == value) return true;
  }
  return false;
}

// The attribute's value, for people, if the rule does not allow it.
std::optional<std::string> refused_value(const Attribute& attribute, std::string_view rule) {
  if (rule.empty() || rule == "unused") return std::nullopt;
  if (const auto* integer = std::get_if<std::int64_t>(&attribute.content)) {
    if (rule == "type") {
      return *integer == 0 || data_type(*integer) ? std::nullopt : std::optional(unsupported_type_name(*integer));
    }
    return is_among(std::to_string(*integer), rule) ? std::nullopt : std::optional(std::to_string(*integer));
  }
  if (const auto* word = std::get_if<std::string>(&attribute.content)) {
    return word->empty() || is_among(*word, rule) ? std::nullopt : std::optional(text("{:?}", *word));
  }
  const auto* words = std::get_if<std::vector<std::string>>(&attribute.content);
  if (words == nullptr) return "a value of another kind";
  for (const std::string& word : *words) {
    if (!is_among(lower_case(word), rule)) return text("{:?}", word);
  }
  return std::nullopt;
}

}  // namespace

std::string lower_case(std::string word) {
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

const Operator* find_operator(std::string_view name) {
  const auto found = registry().find(name);
  return found == registry().end() ? nullptr : found->second;
}

bool ignores_attribute(const Operator& op, std::string_view name) { return rule_for(op, name) == "unused"; }

void check_step(const Step& step, Refusals& refusals) {
  const Operator& op = *step.op;
  const std::int64_t inputs = std::ssize(step.inputs);
  if (inputs < op.arity.least_inputs) {
    fail("{} needs at least {} inputs, but has {}", op.name, op.arity.least_inputs, inputs);
  }
  if (inputs > op.arity.most_inputs) refusals.add(text("{} with {} inputs", op.name, inputs));
  for (std::size_t k = op.arity.most_outputs; k < step.outputs.size(); ++k) {
    if (step.outputs[k] != kNoSlot) refusals.add(text("{} with {} outputs", op.name, step.outputs.size()));
  }
  for (const Attribute& attribute : step.attributes) {
    const std::optional<std::string_view> rule = rule_for(op, attribute.name);
    if (!rule) {
      refusals.add(text("attribute {} of {}", attribute.name, op.name));
    } else if (const std::optional<std::string> value = refused_value(attribute, *rule)) {
      refusals.add(text("attribute {} = {} of {}", attribute.name, *value, op.name));
    }
  }
}

}  // namespace onnx

std::vector<std::string> onnx_operators() {
  std::vector<std::string> names;
  for (const auto& entry : onnx::registry()) names.emplace_back(entry.first);
  return names;
}

}  // namespace recurra
