#include <algorithm>

#include "gpu/codegen/accessors.hpp"
#include "gpu/codegen/terms.hpp"

namespace recurra::gpu {
namespace {

/// Writes the function for a Formula or, with a `result` parameter, for a Storer.
class FormulaWriter {
 public:
  FormulaWriter(HeaderWriter& writer, const Formula& formula, std::optional<Element> result)
      : writer_(writer), formula_(formula), result_(result) {
    for (const Value& value : formula.inputs) add_slot(value);
    for (const Value& value : formula.outputs) add_slot(value);
  }

  void write(std::string_view name) {
    open(name);
    for (const Slot& slot : slots_) writer_.line("  uint {} = {};", slot.offset, writer_.origin(*slot.value));
    for (int index = 0; index < std::ssize(formula_.indices); ++index) {
      if (index != formula_.in_fours) add_offsets(text("index{}", index), group(index, std::nullopt));
    }
    formula_.in_fours ? write_four(*formula_.in_fours) : write_one();
    writer_.line("}}");
  }

 private:
  struct Slot {
    const Value* value;
    std::string offset;  // The variable's name.
    bool is_vector;
  };

  /// Operands that share the divisions of one index.
  struct Group {
    std::vector<View> views;
    std::vector<std::string> offsets;
  };

  void add_slot(const Value& value) {
    const auto& [name, inputs, expression, outputs, indices, in_fours] = formula_;
    // A Storer's caller may leave the last elements to scalar stores, so its vectors cannot run into padding.
    const bool is_vector = in_fours && (result_ ? moves_in_fours(value, indices, *in_fours)
                                                : moves_in_fours(value, indices, *in_fours, writer_.tensor(value)));
    slots_.push_back({&value, text("offset{}", slots_.size()), is_vector});
  }

  const Slot& output(std::size_t k) const { return slots_[formula_.inputs.size() + k]; }

  void open(std::string_view name) {
    std::vector<std::pair<std::string_view, std::string>> parameters;
    for (std::size_t index = 0; index < formula_.indices.size(); ++index) {
      parameters.emplace_back("uint", text("index{}", index));
    }
    if (result_) parameters.emplace_back(formula_.in_fours ? "float4" : type_of(*result_), "result");
    std::string_view returned = "void";
    if (returns()) {
      const Expression& expression = formula_.expression;
      returned = formula_.in_fours ? "float4" : type_of(expression.terms[expression.results[0]].element);
    }
    open_accessor(writer_, returned, name, parameters);
  }

  bool returns() const { return formula_.outputs.empty() && !result_; }

  Group group(int index, std::optional<bool> vectors) const {
    Group members;
    for (const Slot& slot : slots_) {
      if (vectors && slot.is_vector != *vectors) continue;
      members.views.push_back(index_axes(slot.value->view, formula_.indices, index));
      members.offsets.push_back(slot.offset);
    }
    if (!members.views.empty()) coalesce(members.views);
    return members;
  }

  void add_offsets(std::string_view index, const Group& members) {
    writer_.add_offsets(index, members.views, members.offsets);
  }

  void write_one() {
    std::vector<std::string> operands;
    for (std::size_t k = 0; k < formula_.inputs.size(); ++k) {
      operands.push_back(writer_.load(formula_.inputs[k], slots_[k].offset));
    }
    write_terms(writer_, formula_.expression, operands, "result");
    const auto& results = formula_.expression.results;
    for (std::size_t k = 0; k < formula_.outputs.size(); ++k) {
      writer_.line("  {};", writer_.store(formula_.outputs[k], output(k).offset, text("term{}", results[k])));
    }
    if (returns()) writer_.line("  return term{};", results[0]);
  }

  // Opens the loop over the four lanes, in which each scalar operand has its offset in `<offset>_lane`.
  // Returns what must stand before a scalar store, to keep a lane that is past the end from it.
  std::string open_lanes(int index) {
    const std::string first = text("index{}", index);
    Group scalars = group(index, false);
    const bool divides = !scalars.views.empty() && scalars.views[0].rank() > 1;
    const bool lanes_stay_in_row = divides && scalars.views[0].shape.back() % 4 == 0;
    if (lanes_stay_in_row) add_offsets(first, scalars);
    writer_.line("  UNROLL for (uint lane = 0u; lane < 4u; ++lane) {{");
    for (std::size_t k = 0; k < scalars.views.size(); ++k) {
      const std::string step = writer_.times_stride("lane", lanes_stay_in_row ? scalars.views[k].strides.back() : 0);
      writer_.line("  uint {0}_lane = {0} + {1};", scalars.offsets[k], step);
      scalars.offsets[k] += "_lane";
    }
    if (lanes_stay_in_row || scalars.views.empty()) return "";
    const std::string own = first + " + lane";
    if (result_) {
      add_offsets(own, scalars);
      return "";
    }
    const std::string last = writer_.argument(scalars.views[0].count() - 1);
    add_offsets(text("min({}, {})", own, last), scalars);
    return text("if ({} <= {}) ", own, last);
  }

  void write_four(int index) {
    add_offsets(text("index{}", index), group(index, true));
    std::vector<std::string> operands;
    for (std::size_t k = 0; k < formula_.inputs.size(); ++k) {
      const Slot& slot = slots_[k];
      if (slot.is_vector) writer_.line("  float4 vector{} = {};", k, writer_.load(*slot.value, slot.offset, 4));
      operands.push_back(slot.is_vector ? text("texel_lane(vector{}, lane)", k)
                                        : writer_.load(*slot.value, slot.offset + "_lane"));
    }
    const auto& results = formula_.expression.results;
    const auto is_collected = [&](std::size_t k) { return returns() || output(k).is_vector; };
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (is_collected(k)) writer_.line("  float lanes{}[4];", k);
    }
    const std::string if_in_range = open_lanes(index);
    write_terms(writer_, formula_.expression, operands, "texel_lane(result, lane)");
    for (std::size_t k = 0; k < results.size(); ++k) {
      const std::string term = text("term{}", results[k]);
      writer_.line("  {};", is_collected(k)
                                ? text("lanes{}[lane] = {}", k, term)
                                : if_in_range + writer_.store(formula_.outputs[k], output(k).offset + "_lane", term));
    }
    writer_.line("  }}");
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (!is_collected(k)) continue;
      writer_.line("  float4 results{0} = FLOAT4(lanes{0}[0], lanes{0}[1], lanes{0}[2], lanes{0}[3]);", k);
      const std::string vector = text("results{}", k);
      writer_.line("  {};",
                   returns() ? "return " + vector : writer_.store(formula_.outputs[k], output(k).offset, vector, 4));
    }
  }

  HeaderWriter& writer_;
  const Formula& formula_;
  std::optional<Element> result_;
  std::vector<Slot> slots_;
};

}  // namespace

void write_accessors(HeaderWriter& writer, const Formula& formula) {
  FormulaWriter(writer, formula, std::nullopt).write(formula.name + "_apply");
  writer.line("#define {}_WIDTH {}u", formula.name, formula.in_fours ? 4 : 1);
}

void write_accessors(HeaderWriter& writer, const Storer& storer) {
  const Formula nothing = {.indices = storer.indices};
  Formula formula = nothing;
  if (storer.value) {
    const Expression as_it_is = {{{ScalarOp::Result, storer.result}}, {0}};
    formula.inputs = storer.epilogue_operands;
    formula.expression = storer.epilogue.empty() ? as_it_is : storer.epilogue;
    formula.outputs = {storer.value};
  }
  // The kernel never reaches a scalar store to an image, but may name it.
  const bool is_image = storer.value && writer.is_image(storer.value);
  FormulaWriter(writer, is_image ? nothing : formula, storer.result).write(storer.name + "_store");
  if (storer.result != Element::F32 || storer.singly) return;
  formula.in_fours = static_cast<int>(storer.indices.size()) - 1;
  FormulaWriter(writer, formula, storer.result).write(storer.name + "_store4");
}

}  // namespace recurra::gpu
