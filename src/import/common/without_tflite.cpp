#include "graph/text.hpp"
#include "import/common/model.hpp"

// The TFLite importer's own definitions take the place of these.

namespace recurra {

[[gnu::weak]] std::shared_ptr<const Model> import_tflite(ModelBytes /*file*/) { fail("this build reads no TFLite models"); }
[[gnu::weak]] std::vector<std::string> tflite_operators() { return {}; }

}  // namespace recurra
