#include "cpu/expression/block_code.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "cpu/expression/scalar_routines.hpp"

namespace recurra::cpu {
namespace {

std::int64_t size_of(Element element) { return static_cast<std::int64_t>(byte_size(element)); }

}  // namespace

class BlockCode::Compiler {
 public:
  Compiler(BlockCode& code, const Expression& expression, const BlockPlaces& places)
      : code_(code), terms_(expression.terms), results_(expression.results), places_(places), states_(terms_.size()) {
    for (const std::int32_t result : results_) ++states_[result].uses;
    for (auto index = std::ssize(terms_) - 1; index >= 0; --index) {
      if (states_[index].uses == 0) continue;
      const Term& term = terms_[index];
      for (int argument = 0; argument < argument_count(term.op); ++argument) ++states_[term.arguments[argument]].uses;
      register_bytes_ = std::max(register_bytes_, kCapacity * size_of(term.element));
    }
    for (const Term& term : terms_) {
      if (const auto inner = compound_argument(term)) states_[term.arguments[*inner]].absorbed = true;
    }
    code_.instructions_.reserve(terms_.size());
  }

  void compile() {
    for (std::int32_t index = 0; index < std::ssize(terms_); ++index) {
      const Term& term = terms_[index];
      TermState& state = states_[index];
      if (state.uses == 0 || state.absorbed) continue;
      if (term.op == ScalarOp::Operand) {
        state.place = places_.operands[term.immediate];
      } else if (term.op == ScalarOp::Result) {
        state.place = places_.result;
      } else if (term.op == ScalarOp::Literal) {
        state.place = add_literal(term);
      } else {
        compute(index);
      }
      for (std::size_t output = 0; output < results_.size(); ++output) {
        if (results_[output] != index) continue;
        const Place& to = places_.outputs[output];
        if (state.place.pointer != to.pointer) copy(term.element, to, state.place);
        release(index);
      }
    }
  }

 private:
  struct TermState {
    Place place;
    int uses = 0;           ///< Still to come.
    bool absorbed = false;  ///< Into a Compound.
  };

  /// The argument that can run together with a term.
  std::optional<int> compound_argument(const Term& term) const {
    const auto is_only_use_of = [&](int argument, ScalarOp op) {
      const Term& inner = terms_[term.arguments[argument]];
      return inner.op == op && states_[term.arguments[argument]].uses == 1 &&
             terms_[inner.arguments[0]].element == Element::F32;
    };
    if (term.element != Element::F32 || states_[&term - terms_.data()].uses == 0) return {};
    if (term.op == ScalarOp::Select && is_only_use_of(0, ScalarOp::Less)) return 0;
    for (int argument = 0; term.op == ScalarOp::Add && argument < 2; ++argument) {
      if (is_only_use_of(argument, ScalarOp::Mul)) return argument;
    }
    return {};
  }

  void compute(std::int32_t index) {
    const Term& term = terms_[index];
    std::array<std::int32_t, 4> arguments = {};
    int count = 0;
    Routine routine = nullptr;
    for (int argument = 0; argument < argument_count(term.op); ++argument) {
      const std::int32_t source = term.arguments[argument];
      if (states_[source].absorbed) {
        std::copy_backward(arguments.begin(), arguments.begin() + count, arguments.begin() + count + 2);
        std::copy_n(terms_[source].arguments.begin(), 2, arguments.begin());
        count += 2;
        routine = kernels_.find_compound(term.op == ScalarOp::Add ? Compound::MulAdd : Compound::SelectLess);
      } else {
        arguments[count++] = source;
      }
    }
    const Element argument_type = terms_[arguments[count - 1]].element;
    if (routine == nullptr) routine = kernels_.find(term.op, term.element, argument_type);
    const bool vectorised = routine != nullptr;
    if (!vectorised) routine = find_scalar_routine(term.op, term.element, argument_type);

    Places places;
    for (int argument = 0; argument < count; ++argument) {
      Place& place = states_[arguments[argument]].place;
      if (vectorised && !suits_vectors(place)) {
        const Element element = terms_[arguments[argument]].element;
        const Place gathered = allocate(element);
        copy(element, gathered, place);
        place = gathered;
      }
      places[argument + 1] = place;
    }
    // A routine may overwrite an argument of its own size, as it goes.
    const bool in_place = vectorised;
    for (int argument = 0; in_place && argument < count; ++argument) release(arguments[argument]);
    const auto output = std::ranges::find(results_, index);
    const Place* direct = output == results_.end() ? nullptr : &places_.outputs[output - results_.begin()];
    places[0] = direct != nullptr && (!vectorised || suits_vectors(*direct)) ? *direct : allocate(term.element);
    for (int argument = 0; !in_place && argument < count; ++argument) release(arguments[argument]);
    states_[index].place = places[0];
    emit(routine, places);
  }

  bool is_gapless(const Place& place) const { return place.row_stride == place.column_stride * places_.width; }

  /// Narrow rows that end within a vector are better joined into one.
  bool suits_vectors(const Place& place) const {
    if (place.pointer == kLiteralPointer) return true;
    const bool narrow = places_.width < kMaxLanes && places_.width % 8 != 0;
    return place.column_stride == sizeof(float) && (!narrow || is_gapless(place));
  }

  Place add_literal(const Term& term) {
    std::vector<std::byte>& literals = code_.literals_;
    const Place place = {kLiteralPointer, std::ssize(literals)};
    literals.resize(literals.size() + kMaxLanes * sizeof(float));
    const auto word = static_cast<std::uint32_t>(term.immediate);
    const void* bits = term.element == Element::I64 ? static_cast<const void*>(&term.immediate) : &word;
    for (std::int64_t offset = place.offset; offset < std::ssize(literals); offset += size_of(term.element)) {
      std::memcpy(&literals[offset], bits, byte_size(term.element));
    }
    return place;
  }

  Place allocate(Element element) {
    std::int64_t offset = code_.scratch_bytes_;
    if (free_registers_.empty()) {
      // The extra line keeps registers from sharing the same sets of the cache.
      code_.scratch_bytes_ += register_bytes_ + 64;
    } else {
      offset = free_registers_.back();
      free_registers_.pop_back();
    }
    return {kScratchPointer, offset, places_.width * size_of(element), size_of(element)};
  }

  void release(std::int32_t index) {
    TermState& state = states_[index];
    if (--state.uses == 0 && state.place.pointer == kScratchPointer) free_registers_.push_back(state.place.offset);
  }

  void copy(Element element, const Place& to, const Place& from) { emit(find_copy(element, to, from), {to, from}); }

  void emit(Routine routine, const Places& places) {
    const bool gapless = std::ranges::all_of(places, [&](const Place& place) { return is_gapless(place); });
    code_.instructions_.push_back({routine, gapless ? places_.width : 0, places});
  }

  const ElementwiseKernels& kernels_ = elementwise_kernels();
  BlockCode& code_;
  const std::vector<Term>& terms_;
  const std::vector<std::int32_t>& results_;
  const BlockPlaces& places_;
  std::vector<TermState> states_;
  std::vector<std::int64_t> free_registers_;
  std::int64_t register_bytes_ = 0;
};

BlockCode::BlockCode(const Expression& expression, const BlockPlaces& places) {
  Compiler(*this, expression, places).compile();
}

}  // namespace recurra::cpu
