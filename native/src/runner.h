#pragma once

#include <executorch/extension/module/module.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "streaming_tracer.h"

namespace layerscope {

// Loaded methods of a .pte, which run any number of samples.
class Runner {
 public:
  // Throws if a method cannot be loaded.
  Runner(std::string program, std::vector<std::string> methods);

  // Executes the call that `request` names. Returns the index of its dump if it asks for one, and
  // otherwise its time and its profile. After a throw, the next call runs as usual.
  nlohmann::json run(const nlohmann::json& request);

 private:
  // Loading anew is the only way to put the program's state back.
  void load(bool profiling);

  std::string program_;
  std::vector<std::string> methods_;
  std::optional<executorch::extension::Module> module_;
  bool used_ = false;
  bool profiling_ = false;
};

}  // namespace layerscope
