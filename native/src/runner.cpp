#include "runner.h"

#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/backend/interface.h>

#include <algorithm>
#include <fstream>
#include <functional>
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

TensorPtr read_input(const json& given, const et::TensorInfo& wanted, const std::string& label,
                     bool dynamic) {
  const std::vector<int32_t> sizes(wanted.sizes().begin(), wanted.sizes().end());
  const int type = static_cast<int>(wanted.scalar_type());
  const std::vector<int32_t> shape = given.at("shape");
  const bool fits = dynamic ? std::equal(shape.begin(), shape.end(), sizes.begin(), sizes.end(),
                                         std::less_equal<>())
                            : shape == sizes;
  if (!fits || given.at("scalarType") != type) {
    throw std::runtime_error(label + " has scalar type " + given.at("scalarType").dump() +
                             " and shape " + given.at("shape").dump() + "; the program takes " +
                             std::to_string(type) + " and " + json(sizes).dump());
  }
  auto tensor = executorch::extension::empty(shape, wanted.scalar_type());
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

Runner::Runner(std::string program, std::vector<std::string> methods)
    : program_(std::move(program)), methods_(std::move(methods)) {
  load(false);
}

void Runner::load(bool profiling) {
  module_.reset();
  if (profiling != profiling_) {
    et::BackendOptions<1> options;
    require_ok(options.set_option("qnn_runtime_profile_level", profiling ? 2 : 0),
               "name an option");
    require_ok(et::set_option("QnnBackend", options.view()), "switch QNN's profiling");
    profiling_ = profiling;
  }
  // Methods have their state in common only if they share their memory.
  module_.emplace(program_, Module::LoadMode::File, std::make_unique<StreamingTracer>(), nullptr,
                  nullptr, methods_.size() > 1);
  for (const auto& method : methods_) {
    require_ok(module_->load_method(method), "load the method '" + method + "'");
  }
  used_ = false;
}

json Runner::run(const json& request) {
  const bool profiling = request.value("profile", false);
  if (profiling != profiling_ || (used_ && request.value("fresh", false))) load(profiling);
  const std::string method = request.value("method", methods_.front());
  const auto meta = module_->method_meta(method);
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
    tensors.push_back(read_input(given.at(i), *wanted, label, request.value("dynamic", false)));
    inputs.emplace_back(*tensors.back());
  }
  auto& tracer = static_cast<StreamingTracer&>(*module_->event_tracer());
  if (request.contains("dump"))
    tracer.begin(request.at("dump"), request.value("outputsOnly", false));
  tracer.take_events();
  used_ = true;
  const uint64_t start = nanoseconds();
  require_ok(module_->execute(method, inputs).error(), "execute the program");
  const uint64_t elapsed = nanoseconds() - start;
  if (request.contains("dump")) return tracer.finish();
  return {{"nanoseconds", elapsed}, {"events", tracer.take_events()}};
}

}  // namespace layerscope
