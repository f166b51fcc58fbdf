// Stands in for qnn_executor_runner, or with DIRECT_MODE set for qnn_executor_direct_runner. It
// takes that runner's flags and no others, writes the same files, and runs the program on the
// emulator with ExecuTorch's own ETDump writer. What a DSP would log goes to the file named in
// LOGCAT.

#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>
#include <executorch/runtime/backend/interface.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <regex>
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

// The tests say which of the two runners this is.
bool is_direct() { return std::getenv("DIRECT_MODE") != nullptr; }

Flags known_flags() {
  Flags flags = {{"model_path", "model.pte"},
                 {"input_list_path", "input_list.txt"},
                 {"output_folder_path", "outputs"},
                 {"etdump_path", "etdump.etdp"},
                 {"debug_output_path", "debug_output.bin"},
                 {"debug_buffer_size", "100000000"},
                 {"dump_intermediate_outputs", "false"},
                 {"shared_buffer", "false"},
                 {"method_index", "0"}};
  if (is_direct()) {
    flags["domain_id"] = "3";
    return flags;
  }
  flags.insert({{"performance_output_path", "inference_speed.txt"},
                {"iteration", "1"},
                {"heap_profiling_path", ""},
                {"input_shape_path", ""},
                {"output_shape_path", ""}});
  for (const char* number :
       {"warm_up", "log_level", "profile_level", "htp_performance_mode", "lpai_fps",
        "lpai_ftrt_ratio", "lpai_client_perf_type", "lpai_affinity", "lpai_core_selection"}) {
    flags[number] = "0";
  }
  return flags;
}

bool is_number(const std::string& text) { return std::regex_match(text, std::regex("-?[0-9]+")); }

Flags parse(const std::vector<std::string>& words) {
  const Flags known = known_flags();
  Flags flags = known;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const size_t equals = word->find('=');
    const std::string name = word->substr(2, equals - 2);
    require(word->rfind("--", 0) == 0 && known.count(name), "unknown command line flag " + *word);
    if (equals != std::string::npos) {
      flags[name] = word->substr(equals + 1);
    } else if (known.at(name) == "false") {
      flags[name] = "true";
    } else {
      require(++word != words.end(), "flag " + name + " is missing its argument");
      flags[name] = *word;
    }
    require(!is_number(known.at(name)) || is_number(flags[name]), "illegal value for " + name);
  }
  return flags;
}

// A flag's value, or `absent` if this runner has no such flag.
std::string value_of(const Flags& flags, const std::string& name, const std::string& absent) {
  return flags.count(name) ? flags.at(name) : absent;
}

// Like the real runner, this does not notice a full disk.
void write(const std::string& path, const void* bytes, size_t count) {
  std::ofstream(path, std::ios::binary).write(static_cast<const char*>(bytes), count);
}

TensorPtr allocate(const runtime::TensorInfo& info, std::vector<int32_t> shape = {}) {
  if (shape.empty()) shape.assign(info.sizes().begin(), info.sizes().end());
  shape.resize(info.sizes().size());  // The rank is always the program's.
  return executorch::extension::empty(shape, info.scalar_type());
}

// A shape for each line of the file, if there is one. As in the real runner, an empty line fails.
std::vector<std::vector<int32_t>> read_shapes(const std::string& path) {
  std::vector<std::vector<int32_t>> shapes;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    auto& shape = shapes.emplace_back();
    std::istringstream lengths(line + ",");
    for (std::string length; std::getline(lengths, length, ',');)
      shape.push_back(std::stoi(length));
  }
  return shapes;
}

// Returns the milliseconds of all iterations.
double run_sample(Module& module, const std::string& method, const Flags& flags,
                  const std::string& line, int sample) {
  const auto meta = module.method_meta(method);
  auto shapes = read_shapes(value_of(flags, "input_shape_path", ""));
  if (read_shapes(value_of(flags, "output_shape_path", "")).empty()) shapes.clear();
  require(shapes.empty() || shapes.size() == meta->num_inputs(), "a shape is missing");
  shapes.resize(meta->num_inputs());
  std::vector<TensorPtr> tensors;
  std::vector<runtime::EValue> inputs;
  std::istringstream names(line);
  for (std::string name; std::getline(names, name, ' ');) {
    require(inputs.size() < meta->num_inputs(), "too many inputs in: " + line);
    const auto& tensor = tensors.emplace_back(
        allocate(*meta->input_tensor_meta(inputs.size()), shapes[inputs.size()]));
    std::ifstream file(name, std::ios::binary);
    require(file.read(tensor->mutable_data_ptr<char>(), tensor->nbytes()) && file.peek() == EOF,
            name + " has another size than its input");
    inputs.emplace_back(*tensor);
  }
  require(inputs.size() == meta->num_inputs(), "too few inputs in: " + line);
  bool loses_outputs = false;
  for (size_t i = 0; i < meta->num_outputs(); ++i) {
    if (const auto info = meta->output_tensor_meta(i); !info->is_memory_planned()) {
      require(module.set_output(method, *tensors.emplace_back(allocate(*info)), i) ==
                  runtime::Error::Ok,
              "no place for an output");
    } else if (is_direct()) {  // The DSP only logs this, and later writes its untouched buffers.
      std::ofstream(std::getenv("LOGCAT"), std::ios::app)
          << "V/adsprpc (1): CDSP: Failed to set output tensor: 2\n";
      loses_outputs = true;
    }
  }
  std::chrono::duration<double, std::milli> elapsed{};
  const int iterations = std::stoi(value_of(flags, "iteration", "1"));
  for (int round = -std::stoi(value_of(flags, "warm_up", "0")); round < iterations; ++round) {
    const auto start = std::chrono::steady_clock::now();
    const auto outputs = module.execute(method, inputs);
    if (round >= 0) elapsed += std::chrono::steady_clock::now() - start;
    require(outputs.ok(), "the execution failed");
    for (size_t i = 0; i < outputs->size(); ++i) {
      const auto& tensor = outputs->at(i).toTensor();
      const std::vector<char> zeros(tensor.nbytes());
      write(flags.at("output_folder_path") + "/output_" + std::to_string(sample) + "_" +
                std::to_string(i) + ".raw",
            loses_outputs ? zeros.data() : tensor.const_data_ptr(), tensor.nbytes());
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
  if (const int level = std::stoi(value_of(flags, "profile_level", "0")); level > 0) {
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
  if (!is_direct()) {
    std::ofstream time(flags.at("performance_output_path"));
    require(time.is_open(), "Error saving the inference speed file");
    time << milliseconds / sample;
  }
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
