#include "runner.h"

#include <executorch/extension/tensor/tensor.h>

#include <fstream>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace layerscope {
namespace {

using executorch::extension::Module;
using executorch::extension::TensorPtr;
using nlohmann::json;

void require_ok(et::Error error, const std::string& action) {
  if (error == et::Error::Ok) return;
  std::ostringstream message;
  message << "could not " << action << " (ExecuTorch error 0x" << std::hex
          << static_cast<uint32_t>(error) << ")";
  throw std::runtime_error(message.str());
}

TensorPtr read_input(const json& given, const et::TensorInfo& wanted, const std::string& label) {
  const std::vector<int32_t> sizes(wanted.sizes().begin(), wanted.sizes().end());
  const int type = static_cast<int>(wanted.scalar_type());
  if (given.at("shape") != json(sizes) || given.at("scalarType") != type) {
    throw std::runtime_error(label + " has scalar type " + given.at("scalarType").dump() +
                             " and shape " + given.at("shape").dump() + "; the program takes " +
                             std::to_string(type) + " and " + json(sizes).dump());
  }
  auto tensor = executorch::extension::empty(sizes, wanted.scalar_type());
  const std::string path = given.at("file");
  std::ifstream file(path, std::ios::binary);
  file.seekg(given.at("offset").get<std::streamoff>());
  if (!file.read(tensor->mutable_data_ptr<char>(), tensor->nbytes())) {
    throw std::runtime_error(label + ": cannot read " + std::to_string(tensor->nbytes()) +
                             " bytes from " + path);
  }
  return tensor;
}

}  // namespace

Runner::Runner(const std::string& program, std::string method)
    : method_(std::move(method)),
      module_(program, Module::LoadMode::File, std::make_unique<StreamingTracer>()),
      tracer_(static_cast<StreamingTracer&>(*module_.event_tracer())) {
  require_ok(module_.load_method(method_), "load the method '" + method_ + "'");
}

json Runner::run(const json& request) {
  const auto meta = module_.method_meta(method_);
  require_ok(meta.error(), "describe the method");
  const json& given = request.at("inputs");
  // Given too few inputs, the runtime silently reuses those of the sample before.
  if (given.size() != meta->num_inputs()) {
    throw std::runtime_error("the program takes " + std::to_string(meta->num_inputs()) +
                             " inputs, but the sample has " + std::to_string(given.size()));
  }
  std::vector<TensorPtr> tensors;
  std::vector<et::EValue> inputs;
  for (size_t i = 0; i < given.size(); ++i) {
    const std::string label = "input " + std::to_string(i);
    const auto wanted = meta->input_tensor_meta(i);
    require_ok(wanted.error(), "take " + label + " as a tensor");
    tensors.push_back(read_input(given.at(i), *wanted, label));
    inputs.emplace_back(*tensors.back());
  }
  tracer_.begin(request.at("dump"));
  require_ok(module_.execute(method_, inputs).error(), "execute the program");
  return tracer_.finish();
}

}  // namespace layerscope
