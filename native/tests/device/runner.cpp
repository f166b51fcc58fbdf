// Stands in for qnn_executor_runner: it takes the same flags, writes the same files, and runs the
// program on the emulator with ExecuTorch's own ETDump writer.

#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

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
                 {"domain_id", "3"}};
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(2, equals - 2);
    require(word->rfind("--", 0) == 0 && flags.count(name), "unknown command line flag " + *word);
    if (equals != std::string::npos) {
      flags[name] = word->substr(equals + 1);
    } else if (name == "dump_intermediate_outputs") {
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

TensorPtr allocate(const runtime::TensorInfo& info) {
  return executorch::extension::empty({info.sizes().begin(), info.sizes().end()},
                                      info.scalar_type());
}

void run_sample(Module& module, const Flags& flags, const std::string& line, int sample) {
  const auto meta = module.method_meta("forward");
  std::vector<TensorPtr> tensors;
  std::vector<runtime::EValue> inputs;
  std::istringstream names(line);
  for (std::string name; std::getline(names, name, ' ');) {
    require(inputs.size() < meta->num_inputs(), "too many inputs in: " + line);
    const auto& tensor = tensors.emplace_back(allocate(*meta->input_tensor_meta(inputs.size())));
    std::ifstream file(name, std::ios::binary);
    require(file.read(tensor->mutable_data_ptr<char>(), tensor->nbytes()) && file.peek() == EOF,
            name + " has another size than its input");
    inputs.emplace_back(*tensor);
  }
  require(inputs.size() == meta->num_inputs(), "too few inputs in: " + line);
  for (size_t i = 0; i < meta->num_outputs(); ++i) {
    if (const auto info = meta->output_tensor_meta(i); !info->is_memory_planned()) {
      require(module.set_output(*tensors.emplace_back(allocate(*info)), i) == runtime::Error::Ok,
              "no place for an output");
    }
  }
  for (int left = std::stoi(flags.at("warm_up")) + std::stoi(flags.at("iteration")); left > 0;
       --left) {
    const auto outputs = module.forward(inputs);
    require(outputs.ok(), "the execution failed");
    for (size_t i = 0; i < outputs->size(); ++i) {
      const auto& tensor = outputs->at(i).toTensor();
      write(flags.at("output_folder_path") + "/output_" + std::to_string(sample) + "_" +
                std::to_string(i) + ".raw",
            tensor.const_data_ptr(), tensor.nbytes());
    }
  }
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
  require(module.load_forward() == runtime::Error::Ok, "the program does not load");
  std::ifstream list(flags.at("input_list_path"));
  int sample = 0;
  for (std::string line; std::getline(list, line);) run_sample(module, flags, line, sample++);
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
