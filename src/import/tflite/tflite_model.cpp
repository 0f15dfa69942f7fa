#include <set>

#include "graph/text.hpp"
#include "import/tflite/tracer.hpp"

namespace recurra {
namespace tflite {
namespace {

// Names in a file may be empty or repeated, but callers tell tensors apart by them.
class UniqueNames {
 public:
  explicit UniqueNames(std::string_view role) : role_(role) {}

  std::string take(const std::string& wanted) {
    std::string name = wanted.empty() ? text("{}_{}", role_, taken_.size()) : wanted;
    while (taken_.contains(name)) name += text("_{}", taken_.size());
    taken_.insert(name);
    return name;
  }

 private:
  std::string_view role_;
  std::set<std::string> taken_;
};

std::vector<TensorInfo> declare(const Subgraph& main, const std::vector<int>& indices, std::string_view role) {
  UniqueNames names(role);
  std::vector<TensorInfo> declared;
  for (const int index : indices) {
    const Tensor& tensor = main.tensors[index];
    const Dims open_shape = dims_of(tensor.source->open_shape());
    std::vector<Dimension> shape;
    for (const std::int64_t size : open_shape.empty() ? tensor.shape : open_shape) {
      shape.push_back({.size = size < 0 ? std::nullopt : std::optional(size)});
    }
    declared.push_back({names.take(tensor.name), tensor.stored_type, std::move(shape)});
  }
  return declared;
}

class TfliteModel : public Model {
 public:
  explicit TfliteModel(ModelBytes file) : program_(read_program(std::move(file))), main_(program_.subgraphs.at(0)) {
    inputs = declare(main_, main_.inputs, "input");
    outputs = declare(main_, main_.outputs, "output");
    variables = program_.variables;
    UniqueNames names("variable");
    for (const TensorInfo& input : inputs) names.take(input.name);
    for (Variable& variable : variables) variable.name = names.take(variable.name);
    describe();
  }

  std::vector<Value> trace(Builder& builder, std::span<const Value> values) const override {
    const std::span state = values.subspan(inputs.size());
    Tracer tracer = {builder, program_, {state.begin(), state.end()}};
    std::vector<Value> results = tracer.call(0, values.first(inputs.size()));
    for (std::size_t k = 0; k < results.size(); ++k)
      results[k] = to_stored(builder, main_.tensors[main_.outputs[k]], results[k]);
    results.insert(results.end(), tracer.variables.begin(), tracer.variables.end());
    return results;
  }

 private:
  void describe() {
    const file::Model& source = *program_.source;
    metadata.format = "tflite";
    metadata.description = name_of(source.description());
    metadata.graph_name = name_of(source.subgraphs()->Get(0)->name());
    metadata.version = source.version();
    for (const auto& [index, subgraph] : program_.subgraphs) {
      for (const Operator& op : subgraph.operators) ++metadata.operator_counts[std::string(op.kind)];
    }
    describe_quantization(main_.inputs, inputs);
    describe_quantization(main_.outputs, outputs);
    for (flatbuffers::uoffset_t k = 0; k < flatbuffers::VectorLength(source.signatures()); ++k) {
      const file::Signature& signature = *source.signatures()->Get(k);
      if (signature.subgraph() != 0) continue;
      add_aliases("input", signature.inputs(), main_.inputs, inputs);
      add_aliases("output", signature.outputs(), main_.outputs, outputs);
      break;
    }
  }

  void describe_quantization(const std::vector<int>& indices, const std::vector<TensorInfo>& declared) {
    for (std::size_t k = 0; k < indices.size(); ++k) {
      const Quantization& quantization = main_.tensors[indices[k]].quantization;
      if (quantization.scales.size() != 1) continue;
      metadata.custom["scale:" + declared[k].name] = text("{}", quantization.scales[0]);
      metadata.custom["zero_point:" + declared[k].name] = text("{}", quantization.zero_points[0]);
    }
  }

  // A tensor's own name wins over an alias, and so does an earlier alias.
  void add_aliases(std::string_view role, const flatbuffers::Vector<flatbuffers::Offset<file::Alias>>* aliases,
                   const std::vector<int>& indices, std::vector<TensorInfo>& declared) {
    std::map<std::int64_t, TensorInfo*> by_tensor;
    std::set<std::string> taken;
    for (std::size_t k = 0; k < indices.size(); ++k) {
      by_tensor.emplace(indices[k], &declared[k]);
      taken.insert(declared[k].name);
    }
    for (flatbuffers::uoffset_t k = 0; k < flatbuffers::VectorLength(aliases); ++k) {
      const auto found = by_tensor.find(aliases->Get(k)->tensor());
      if (found == by_tensor.end()) continue;
      const std::string alias = name_of(aliases->Get(k)->name());
      metadata.custom[text("{}:{}", role, alias)] = found->second->name;
      if (taken.insert(alias).second) found->second->aliases.push_back(alias);
    }
  }

  Program program_;
  const Subgraph& main_;
};

}  // namespace
}  // namespace tflite

std::shared_ptr<const Model> import_tflite(ModelBytes file) {
  return std::make_shared<tflite::TfliteModel>(std::move(file));
}

}  // namespace recurra
