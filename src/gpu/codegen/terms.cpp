#include "gpu/codegen/terms.hpp"

#include <algorithm>

namespace recurra::gpu {
namespace {

std::string_view suffix_of(Element element) {
  if (element == Element::F32) return "f32";
  return element == Element::I32 ? "i32" : "i64";
}

// Literals are read at run time: many derive from sizes, and a compiler that sees 0 may drop a NaN.
std::string literal(HeaderWriter& writer, const Term& term) {
  const std::string low = writer.argument(term.immediate);
  if (term.element == Element::I64) return text("UINT2({}, {})", low, writer.argument(term.immediate >> 32));
  return text("{}({})", term.element == Element::F32 ? "as_float" : "TO_INT", low);
}

std::string call(const Expression& expression, const Term& term) {
  const auto [a, b, c] = term.arguments;
  if (term.op == ScalarOp::Select) return text("term{} != 0 ? term{} : term{}", a, b, c);
  const Element from = expression.terms[a].element;
  if (term.op == ScalarOp::Convert) {
    return from == term.element ? text("term{}", a)
                                : text("{}_to_{}(term{})", suffix_of(from), suffix_of(term.element), a);
  }
  if (argument_count(term.op) == 1) return text("{}_{}(term{})", op_name(term.op), suffix_of(from), a);
  return text("{}_{}(term{}, term{})", op_name(term.op), suffix_of(from), a, b);
}

bool is_transcendental(const Term& term) {
  return term.element == Element::F32 &&
         (term.op == ScalarOp::Pow || (term.op >= ScalarOp::Exp && term.op <= ScalarOp::Erf));
}

}  // namespace

void write_terms(HeaderWriter& writer, const Expression& expression, std::span<const std::string> operands,
                 std::string_view result) {
  for (std::size_t k = 0; k < expression.terms.size(); ++k) {
    const Term& term = expression.terms[k];
    std::string value;
    if (term.op == ScalarOp::Operand) {
      value = operands[term.immediate];
    } else if (term.op == ScalarOp::Result) {
      value = result;
    } else {
      value = term.op == ScalarOp::Literal ? literal(writer, term) : call(expression, term);
    }
    writer.line("  {}{} term{} = {};", term.element == Element::F32 ? "EXACT " : "", type_of(term.element), k, value);
  }
}

std::vector<std::string_view> math_files(const Launch& launch) {
  bool arithmetic = false;
  bool integers = false;
  bool transcendental = false;
  const auto note = [&](const Expression& expression) {
    for (const Term& term : expression.terms) {
      arithmetic |= argument_count(term.op) > 0;
      integers |= term.element != Element::F32;
      transcendental |= is_transcendental(term);
    }
  };
  for (const Storer& storer : launch.storers) note(storer.epilogue);
  for (const Formula& formula : launch.formulas) note(formula.expression);

  std::vector<std::string_view> files;
  const auto add = [&](std::string_view file, bool is_needed) {
    if (is_needed || std::ranges::find(launch.files, file) != launch.files.end()) files.push_back(file);
  };
  add("gpu/kernels/math/floats.h", arithmetic);
  add("gpu/kernels/math/integers.h", arithmetic && integers);
  add("gpu/kernels/math/transcendental.h", transcendental);
  return files;
}

Expression identity_expression(Element element) { return {{{ScalarOp::Operand, element}}, {0}}; }

}  // namespace recurra::gpu
