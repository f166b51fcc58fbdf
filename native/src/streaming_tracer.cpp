#include "streaming_tracer.h"

#include <cerrno>
#include <chrono>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace layerscope {
namespace {

// Readers map the dump, and want each tensor on a cache line.
constexpr size_t kAlignment = 64;

// QNN's tensors are contiguous, and have no dim order: its length is set but its pointer is null.
std::vector<int> dim_order_of(const Tensor& tensor) {
  const auto order = tensor.dim_order();
  return order.data() == nullptr ? std::vector<int>()
                                 : std::vector<int>(order.begin(), order.end());
}

}  // namespace

uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

StreamingTracer::StreamingTracer() {
  set_event_tracer_debug_level(et::EventTracerDebugLogLevel::kIntermediateOutputs);
}

void StreamingTracer::begin(const std::string& path, bool outputs_only) {
  path_ = path;
  outputs_only_ = outputs_only;
  file_ = std::ofstream(path, std::ios::binary | std::ios::trunc);
  if (!file_) throw std::runtime_error("cannot write " + path + ": " + std::strerror(errno));
  written_ = 0;
  write_error_ = 0;
  index_ = nlohmann::json::array();
}

bool StreamingTracer::write(const char* kind, const char* name, const Tensor& tensor) {
  if (!file_.is_open() || write_error_ != 0) return false;
  if (outputs_only_ && std::strcmp(kind, "output") != 0) return true;
  static constexpr char kZeros[kAlignment] = {};
  const size_t padding = (kAlignment - written_ % kAlignment) % kAlignment;
  file_.write(kZeros, padding);
  file_.write(tensor.const_data_ptr<char>(), tensor.nbytes());
  // The runtime is built without exceptions, so a failure waits for finish().
  if (!file_) write_error_ = errno;
  index_.push_back({
      {"kind", kind},
      {"instruction", current_debug_handle()},
      {"name", name == nullptr ? "" : name},
      {"scalarType", static_cast<int>(tensor.scalar_type())},
      {"shape", std::vector<int64_t>(tensor.sizes().begin(), tensor.sizes().end())},
      {"dimOrder", dim_order_of(tensor)},
      {"offset", written_ + padding},
  });
  written_ += padding + tensor.nbytes();
  return true;
}

nlohmann::json StreamingTracer::finish() {
  file_.close();
  if (!file_) {
    throw std::runtime_error("cannot write " + path_ + ": " +
                             std::strerror(write_error_ != 0 ? write_error_ : errno));
  }
  return std::move(index_);
}

nlohmann::json StreamingTracer::take_events() {
  auto taken = nlohmann::json::array();
  for (const Event& event : events_) {
    taken.push_back({{"name", event.name},
                     {"instruction", event.instruction},
                     {"value", event.value},
                     {"delegated", event.delegated}});
  }
  events_.clear();
  return taken;
}

et::EventTracerEntry StreamingTracer::start_profiling(const char* name, et::ChainID,
                                                      et::DebugHandle) {
  et::EventTracerEntry entry{};
  entry.event_id = events_.size();
  events_.push_back({name == nullptr ? "" : name, current_debug_handle(), 0, false});
  entry.start_time = nanoseconds();
  return entry;
}

void StreamingTracer::end_profiling(et::EventTracerEntry entry) {
  events_[entry.event_id].value = nanoseconds() - entry.start_time;
}

void StreamingTracer::log_profiling_delegate(const char* name, et::DelegateDebugIntId,
                                             et_timestamp_t start, et_timestamp_t end, const void*,
                                             size_t) {
  events_.push_back({name == nullptr ? "" : name, current_debug_handle(), end - start, true});
}

et::Result<bool> StreamingTracer::log_evalue(const et::EValue& value, et::LoggedEValueType type) {
  const char* kind = type == et::LoggedEValueType::kProgramOutput ? "output" : "value";
  if (value.isTensor()) return write(kind, nullptr, value.toTensor());
  if (!value.isTensorList()) return false;
  for (const Tensor& tensor : value.toTensorList()) write(kind, nullptr, tensor);
  return true;
}

et::Result<bool> StreamingTracer::log_intermediate_output_delegate(const char* name,
                                                                   et::DelegateDebugIntId,
                                                                   const Tensor& tensor) {
  return write("delegate", name, tensor);
}

et::Result<bool> StreamingTracer::log_intermediate_output_delegate(
    const char* name, et::DelegateDebugIntId, const et::ArrayRef<Tensor> tensors) {
  for (const Tensor& tensor : tensors) write("delegate", name, tensor);
  return true;
}

}  // namespace layerscope
