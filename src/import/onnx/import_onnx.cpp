#include "graph/text.hpp"
#include "import/common/limits.hpp"
#include "import/common/model.hpp"
#include "import/onnx/dynamic_quantization.hpp"
#include "import/onnx/file/loader.hpp"
#include "import/onnx/tracer.hpp"

namespace recurra {
namespace onnx {
namespace {

// A nested graph is three messages deep: a node, its attribute and the graph. Declarations add a few more.
constexpr int kMaxMessageDepth = 3 * kMaxNesting + 8;

// The result points into `bytes`.
const recurra_wire_Model* parse(std::span<const std::byte> bytes, upb_Arena* arena) {
  recurra_wire_Model* model = arena != nullptr ? recurra_wire_Model_new(arena) : nullptr;
  if (model == nullptr) fail("out of memory while parsing the model");
  const auto options = static_cast<int>(kUpb_DecodeOption_AliasString | upb_DecodeOptions_MaxDepth(kMaxMessageDepth));
  const upb_DecodeStatus status =
      upb_Decode(reinterpret_cast<const char*>(bytes.data()), bytes.size(), reinterpret_cast<upb_Message*>(model),
                 &recurra__wire__Model_msg_init, nullptr, options, arena);
  if (status == kUpb_DecodeStatus_MaxDepthExceeded) fail("graphs nest deeper than the limit of {}", kMaxNesting);
  if (status != kUpb_DecodeStatus_Ok || !recurra_wire_Model_has_graph(model)) {
    fail("expected an ONNX or TFLite model, but these {} bytes are truncated, damaged or of another kind ({})",
         bytes.size(), status == kUpb_DecodeStatus_Ok ? "no graph" : upb_DecodeStatus_String(status));
  }
  return model;
}

ModelMetadata read_metadata(const recurra_wire_Model* model) {
  const auto copy = [](upb_StringView string) { return std::string(view_of(string)); };
  const recurra_wire_Graph* graph = recurra_wire_Model_graph(model);
  ModelMetadata metadata{.format = "onnx",
                         .producer_name = copy(recurra_wire_Model_producer_name(model)),
                         .graph_name = copy(recurra_wire_Graph_name(graph)),
                         .graph_description = copy(recurra_wire_Graph_description(graph)),
                         .domain = copy(recurra_wire_Model_domain(model)),
                         .description = copy(recurra_wire_Model_description(model)),
                         .version = recurra_wire_Model_version(model)};
  for (const recurra_wire_Entry* entry : list_of(recurra_wire_Model_metadata, model)) {
    metadata.custom[copy(recurra_wire_Entry_key(entry))] = copy(recurra_wire_Entry_value(entry));
  }
  return metadata;
}

class OnnxModel final : public Model {
 public:
  explicit OnnxModel(const ModelBytes& file) {
    const std::unique_ptr<upb_Arena, void (*)(upb_Arena*)> arena(upb_Arena_New(), upb_Arena_Free);
    const recurra_wire_Model* parsed = parse(file.bytes, arena.get());
    metadata = read_metadata(parsed);
    program_ = load_program(parsed, file, *this);
    keep_activations_in_float(program_.main);
  }

  std::vector<Value> trace(Builder& builder, std::span<const Value> values) const override {
    const Items results = Tracer(program_, builder).run(program_.main, {values.begin(), values.end()});
    std::vector<Value> tensors;
    for (const Item& result : results) {
      if (!result.tensor)
        fail("expected a tensor for output {:?}, got {}", outputs[tensors.size()].name, describe(result));
      tensors.push_back(result.tensor);
    }
    return tensors;
  }

 private:
  Program program_;
};

}  // namespace
}  // namespace onnx

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is that of import_tflite, which keeps the file.
std::shared_ptr<const Model> import_onnx(ModelBytes file) { return std::make_shared<onnx::OnnxModel>(file); }

}  // namespace recurra
