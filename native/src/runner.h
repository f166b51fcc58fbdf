#pragma once

#include <executorch/extension/module/module.h>

#include <nlohmann/json.hpp>
#include <string>

#include "streaming_tracer.h"

namespace layerscope {

// One loaded method of a .pte, which runs any number of samples.
class Runner {
 public:
  // Throws if the method cannot be loaded.
  Runner(const std::string& program, std::string method);

  // Runs the sample that `request` names and returns the index of its dump. After a throw, the
  // next sample runs as usual.
  nlohmann::json run(const nlohmann::json& request);

 private:
  std::string method_;
  executorch::extension::Module module_;
  StreamingTracer& tracer_;  // owned by module_
};

}  // namespace layerscope
