// Stands in for qnn_executor_runner: it takes the same flags, writes the same files, and runs the
// program on the emulator with ExecuTorch's own ETDump writer.

#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/backend/interface.h>

#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using executorch::etdump::ETDumpGen;
using executorch::extension::Module;
using executorch::extension::TensorPtr;
using Flags = std::map<std::string, std::string>;
namespace runtime = executorch::runtime;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

Flags parse(const std::vector<std::string>& words) {
  Flags flags = {{"model_path", "model.pte"},
                 {"input_list_path", "input_list.txt"},
                 {"output_folder_path", "outputs"},
                 {"etdump_path", "etdump.etdp"},
                 {"debug_output_path", "debug_output.bin"},
                 {"debug_buffer_size", "100000000"},
                 {"performance_output_path", ""},
                 {"dump_intermediate_outputs", "false"},
                 {"method_index", "0"},
                 {"iteration", "1"},
                 {"warm_up", "0"},
                 {"log_level", "0"},
                 {"profile_level", "0"},
                 {"heap_profiling_path", ""},
                 {"shared_buffer", "false"},
                 {"input_shape_path", ""},
                 {"output_shape_path", ""},
                 {"domain_id", "3"}};
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(2, equals - 2);
    require(word->rfind("--", 0) == 0 && flags.count(name), "unknown command line flag " + *word);
    if (equals != std::string::npos) {
      flags[name] = word->substr(equals + 1);
    } else if (flags[name] == "false") {
      flags[name] = "true";
    } else {
      require(++word != words.end(), "flag " + name + " is missing its argument");
      flags[name] = *word;
    }
  }
  return flags;
}

// Like the real runner, this does not notice a full disk.
void write(const std::string& path, const void* bytes, size_t count) {
  std::ofstream(path, std::ios::binary).write(static_cast<const char*>(bytes), count);
}

TensorPtr allocate(const runtime::TensorInfo& info, std::vector<int32_t> shape = {}) {
  if (shape.empty()) shape.assign(info.sizes().begin(), info.sizes().end());
  return executorch::extension::empty(shape, info.scalar_type());
}

// The next line of a file of shapes, or nothing if there is no such file.
std::vector<int32_t> next_shape(std::ifstream& shapes) {
  std::string line;
  std::getline(shapes, line);
  std::vector<int32_t> shape;
  std::istringstream lengths(line);
  for (std::string length; std::getline(lengths, length, ',');) shape.push_back(std::stoi(length));
  return shape;
}

// Returns the milliseconds of all iterations.
double run_sample(Module& module, const std::string& method, const Flags& flags,
                  const std::string& line, int sample) {
  const auto meta = module.method_meta(method);
  std::ifstream shapes(flags.at("input_shape_path"));
  std::vector<TensorPtr> tensors;
  std::vector<runtime::EValue> inputs;
  std::istringstream names(line);
  for (std::string name; std::getline(names, name, ' ');) {
    require(inputs.size() < meta->num_inputs(), "too many inputs in: " + line);
    const auto& tensor =
        tensors.emplace_back(allocate(*meta->input_tensor_meta(inputs.size()), next_shape(shapes)));
    std::ifstream file(name, std::ios::binary);
    require(file.read(tensor->mutable_data_ptr<char>(), tensor->nbytes()) && file.peek() == EOF,
            name + " has another size than its input");
    inputs.emplace_back(*tensor);
  }
  require(inputs.size() == meta->num_inputs(), "too few inputs in: " + line);
  for (size_t i = 0; i < meta->num_outputs(); ++i) {
    if (const auto info = meta->output_tensor_meta(i); !info->is_memory_planned()) {
      require(module.set_output(method, *tensors.emplace_back(allocate(*info)), i) ==
                  runtime::Error::Ok,
              "no place for an output");
    }
  }
  std::chrono::duration<double, std::milli> elapsed{};
  for (int round = -std::stoi(flags.at("warm_up")); round < std::stoi(flags.at("iteration"));
       ++round) {
    const auto start = std::chrono::steady_clock::now();
    const auto outputs = module.execute(method, inputs);
    if (round >= 0) elapsed += std::chrono::steady_clock::now() - start;
    require(outputs.ok(), "the execution failed");
    for (size_t i = 0; i < outputs->size(); ++i) {
      const auto& tensor = outputs->at(i).toTensor();
      write(flags.at("output_folder_path") + "/output_" + std::to_string(sample) + "_" +
                std::to_string(i) + ".raw",
            tensor.const_data_ptr(), tensor.nbytes());
    }
  }
  return elapsed.count();
}

void run(const Flags& flags) {
  const bool dumps = flags.at("dump_intermediate_outputs") == "true";
  // The real runner leaves the unused part of its buffer as it finds it.
  std::vector<uint8_t> buffer(dumps ? std::stoi(flags.at("debug_buffer_size")) : 0, 0xA5);
  Module module(flags.at("model_path"), Module::LoadMode::File, std::make_unique<ETDumpGen>());
  auto& tracer = static_cast<ETDumpGen&>(*module.event_tracer());
  if (dumps) {
    require(tracer.set_debug_buffer({buffer.data(), buffer.size()}).ok(), "no debug buffer");
    tracer.set_event_tracer_debug_level(runtime::EventTracerDebugLogLevel::kIntermediateOutputs);
  }
  if (const int level = std::stoi(flags.at("profile_level")); level > 0) {
    runtime::BackendOptions<1> options;
    require(options.set_option("qnn_runtime_profile_level", level) == runtime::Error::Ok &&
                runtime::set_option("QnnBackend", options.view()) == runtime::Error::Ok,
            "no profiling");
  }
  require(module.load() == runtime::Error::Ok, "the program does not load");
  const std::string method =
      module.program()->get_method_name(std::stoi(flags.at("method_index"))).get();
  require(module.load_method(method) == runtime::Error::Ok, "the program does not load");
  std::ifstream list(flags.at("input_list_path"));
  int sample = 0;
  double milliseconds = 0;
  for (std::string line; std::getline(list, line);) {
    milliseconds += run_sample(module, method, flags, line, sample++);
  }
  std::ofstream(flags.at("performance_output_path")) << milliseconds / sample;
  const auto dump = tracer.get_etdump_data();
  write(flags.at("etdump_path"), dump.buf, dump.size);
  if (dumps) write(flags.at("debug_output_path"), buffer.data(), buffer.size());
}

}  // namespace

int main(int count, char** words) {
  try {
    run(parse({words + 1, words + count}));
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "ERROR: " << failure.what() << std::endl;
    return 1;
  }
}
