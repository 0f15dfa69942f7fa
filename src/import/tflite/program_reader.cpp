#include <algorithm>

#include "graph/text.hpp"
#include "import/common/limits.hpp"
#include "import/tflite/operators/table.hpp"
#include "import/tflite/tensor_reader.hpp"

namespace recurra::tflite {
namespace {

constexpr std::uint32_t kFormatVersion = 3;
// An operator costs about this many elements' worth of memory, and a tensor too.
constexpr std::int64_t kTableCost = 64;

template <class Table>
const Table& entry(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables, std::int64_t index,
                   std::string_view what) {
  const auto count = static_cast<std::int64_t>(flatbuffers::VectorLength(tables));
  if (index < 0 || index >= count) fail("{} {} is not among the file's {}", what, index, count);
  return *tables->Get(static_cast<flatbuffers::uoffset_t>(index));
}

const file::Model& verified(ModelBytes& file) {
  if (reinterpret_cast<std::uintptr_t>(file.bytes.data()) % alignof(std::uint64_t) != 0 || !file.owner) {
    const auto copy = std::make_shared<std::vector<std::byte>>(file.bytes.begin(), file.bytes.end());
    file.bytes = *copy;
    file.owner = copy;
  }
  // Only buffers can lie beyond what a flatbuffer addresses.
  const std::size_t size = std::min<std::size_t>(file.bytes.size(), kMaxModelBytes - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(file.bytes.data()), size,
                                 {.max_tables = static_cast<flatbuffers::uoffset_t>(2 * kMaxOperators)});
  if (!file::VerifyModelBuffer(verifier))
    fail("the TFLite file of {} bytes is truncated or damaged", file.bytes.size());
  const file::Model& model = *file::GetModel(file.bytes.data());
  if (model.version() != kFormatVersion)
    fail("expected TFLite format version {}, got {}", kFormatVersion, model.version());
  return model;
}

std::string kind_of(const file::OperatorCode& code) {
  const file::Builtin builtin = std::max(code.code(), static_cast<file::Builtin>(code.small_code()));
  if (builtin == file::Builtin::CUSTOM) return "CUSTOM:" + name_of(code.custom_name());
  const std::string name = file::EnumNameBuiltin(builtin);
  return name.empty() ? text("number {}", static_cast<int>(builtin)) : name;
}

std::vector<int> called_subgraphs(const Operator& op) {
  if (op.kind == "IF") return {op.options<file::If>().then_subgraph(), op.options<file::If>().else_subgraph()};
  if (op.kind == "WHILE")
    return {op.options<file::While>().condition_subgraph(), op.options<file::While>().body_subgraph()};
  if (op.kind == "CALL_ONCE") return {op.options<file::CallOnce>().subgraph()};
  if (op.kind != "STABLEHLO_COMPOSITE") return {};
  const file::Composite* composite = op.source->more_options_as_Composite();
  return {composite ? composite->subgraph() : kAbsent};
}

void refuse_unsupported_forms(const Operator& op, const Subgraph& subgraph, Refusals& refusals) {
  const auto is_complex = [&](int tensor) { return tensor != kAbsent && subgraph.tensors[tensor].is_complex(); };
  if (op.lowering->complex == Complex::Refused &&
      (std::ranges::any_of(op.inputs, is_complex) || std::ranges::any_of(op.outputs, is_complex))) {
    refusals.add(text("operator {} on type COMPLEX64", op.kind));
  }
  const auto& dense = op.options<file::FullyConnected>();
  if (dense.shuffled_weights() != 0) refusals.add("operator FULLY_CONNECTED with shuffled weights");
  if (flatbuffers::VectorLength(dense.quantization_recipe()) > 0)
    refusals.add("operator FULLY_CONNECTED with quant_spec");
}

// A layer that may have quantised weights, and whose activations are floats.
bool is_hybrid(const Operator& op, const Subgraph& subgraph) {
  const bool has_weights = op.kind == "FULLY_CONNECTED" || op.kind == "CONV_2D" || op.kind == "EMBEDDING_LOOKUP" ||
                           op.kind == "SVDF" || op.kind.ends_with("LSTM") || op.kind.ends_with("RNN");
  return has_weights && !op.outputs.empty() && is_float(subgraph.tensors[op.outputs[0]].stored_type);
}

void check_order(const Subgraph& subgraph) {
  std::vector<bool> written(subgraph.tensors.size());
  const auto check = [&](int index, std::string_view reader) {
    if (index == kAbsent || written[index]) return;
    const Tensor& tensor = subgraph.tensors[index];
    if (!tensor.constant && tensor.variable == kAbsent)
      fail("{} reads tensor '{}' before anything writes it", reader, tensor.name);
  };
  for (const int input : subgraph.inputs) written[input] = true;
  for (const Operator& op : subgraph.operators) {
    for (const int input : op.inputs) check(input, op.label);
    for (const int output : op.outputs) written[output] = true;
  }
  for (const int output : subgraph.outputs) check(output, "the list of outputs");
}

class Reader {
 public:
  explicit Reader(Program& program) : program_(program), budget_(program.bytes.bytes.size()) {}

  void read() {
    visit(0, 0);
    refuse_opaque_edges(program_.subgraphs.at(0));
    refusals_.throw_if_any();
    find_variables(program_, budget_);
    for (const auto& [index, subgraph] : program_.subgraphs) check_order(subgraph);
  }

 private:
  static constexpr int kBeingVisited = -1;

  // Reads a subgraph and those that it calls, and gives the depth of the calls under it.
  int visit(int index, int depth) {
    const auto [height, is_new] = heights_.try_emplace(index, kBeingVisited);
    if (!is_new && height->second == kBeingVisited) fail("subgraph {} calls itself", index);
    if (depth + std::max(height->second, 0) > kMaxNesting)
      fail("subgraphs nest deeper than the limit of {}", kMaxNesting);
    if (!is_new) return height->second;

    Subgraph& subgraph = program_.subgraphs[index] =
        read_subgraph(entry(program_.source->subgraphs(), index, "subgraph"));
    int below = 0;
    for (const Operator& op : subgraph.operators) {
      for (const int called : op.subgraphs) below = std::max(below, 1 + visit(called, depth + 1));
    }
    return height->second = below;
  }

  Subgraph read_subgraph(const file::Subgraph& source) {
    const std::size_t tensors = flatbuffers::VectorLength(source.tensors());
    const std::size_t operators = flatbuffers::VectorLength(source.operators());
    budget_.spend(kTableCost * static_cast<std::int64_t>(tensors + operators));
    Subgraph subgraph;
    subgraph.tensors.resize(tensors);
    subgraph.inputs = use_tensors(source, subgraph, source.inputs(), false);
    subgraph.outputs = use_tensors(source, subgraph, source.outputs(), false);
    for (flatbuffers::uoffset_t k = 0; k < operators; ++k) {
      Operator op = {.source = source.operators()->Get(k)};
      op.inputs = use_tensors(source, subgraph, op.source->inputs(), true);
      op.outputs = use_tensors(source, subgraph, op.source->outputs(), false);
      const std::string kind = kind_of(entry(program_.source->codes(), op.source->code_index(), "operator code"));
      op.lowering = find_lowering(kind);
      if (op.lowering == nullptr) {
        refusals_.add("operator " + kind);
        continue;
      }
      op.kind = op.lowering->kind;
      op.label = op.outputs.empty() ? kind : text("{} {}", kind, subgraph.tensors[op.outputs[0]].name);
      budget_.spend(std::ssize(op.label));
      op.subgraphs = called_subgraphs(op);
      refuse_unsupported_forms(op, subgraph, refusals_);
      if (is_hybrid(op, subgraph)) make_weights_signed(op, subgraph);
      subgraph.operators.push_back(std::move(op));
    }
    return subgraph;
  }

  // Tensors are read on first use: those that hold only an operator's inner scales need not be valid.
  std::vector<int> use_tensors(const file::Subgraph& source, Subgraph& subgraph, const flatbuffers::Vector<int>* list,
                               bool optional) {
    budget_.spend(static_cast<std::int64_t>(flatbuffers::VectorLength(list)));
    std::vector<int> indices = items(list);
    for (const int index : indices) {
      if (optional && index == kAbsent) continue;
      const file::Tensor& tensor = entry(source.tensors(), index, "tensor");
      if (!subgraph.tensors[index].source) subgraph.tensors[index] = read_tensor(tensor, program_, budget_, refusals_);
    }
    return indices;
  }

  void make_weights_signed(const Operator& op, Subgraph& subgraph) {
    for (const int input : op.inputs) {
      if (input == kAbsent) continue;
      Tensor& tensor = subgraph.tensors[input];
      if (tensor.constant && tensor.quantization && tensor.stored_type == DataType::UInt8)
        reread_as_signed(tensor, program_, budget_);
    }
  }

  void refuse_opaque_edges(const Subgraph& main) {
    using enum file::TensorType;
    for (const auto* edge : {&main.inputs, &main.outputs}) {
      for (const int index : *edge) {
        const file::TensorType type = main.tensors[index].source->type();
        if (type == COMPLEX64 || type == RESOURCE || type == VARIANT || type == INT4) {
          refusals_.add("an input or output of type " + type_label(type));
        }
      }
    }
  }

  Program& program_;
  LoadBudget budget_;
  Refusals refusals_;
  std::map<int, int> heights_;
};

}  // namespace

Program read_program(ModelBytes bytes) {
  Program program = {.bytes = std::move(bytes)};
  program.source = &verified(program.bytes);
  Reader(program).read();
  return program;
}

}  // namespace recurra::tflite
