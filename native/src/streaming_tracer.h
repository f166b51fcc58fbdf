#pragma once

#include <executorch/runtime/core/event_tracer.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace layerscope {

namespace et = executorch::runtime;
using executorch::aten::Tensor;

// A reading of a steady clock.
uint64_t nanoseconds();

// Appends each tensor that the runtime logs to a file as it arrives, so there is no buffer to size.
class StreamingTracer final : public et::EventTracer {
 public:
  StreamingTracer();

  // Starts the dump of one execution.
  void begin(const std::string& path, bool outputs_only);

  // Closes the dump and returns its index. Throws if any of it could not be written.
  nlohmann::json finish();

  // The profile's events since the last call: QNN's with its own figures, and the runtime's in ns.
  nlohmann::json take_events();

  et::EventTracerEntry start_profiling(const char* name, et::ChainID, et::DebugHandle) override;
  void end_profiling(et::EventTracerEntry entry) override;
  void log_profiling_delegate(const char* name, et::DelegateDebugIntId, et_timestamp_t start,
                              et_timestamp_t end, const void*, size_t) override;

  et::Result<bool> log_evalue(const et::EValue& value, et::LoggedEValueType type) override;
  et::Result<bool> log_intermediate_output_delegate(const char* name, et::DelegateDebugIntId,
                                                    const Tensor& tensor) override;
  et::Result<bool> log_intermediate_output_delegate(const char* name, et::DelegateDebugIntId,
                                                    const et::ArrayRef<Tensor> tensors) override;

  // Scalars and allocations are not part of a dump.
  et::Result<bool> log_intermediate_output_delegate(const char*, et::DelegateDebugIntId,
                                                    const int&) override {
    return false;
  }
  et::Result<bool> log_intermediate_output_delegate(const char*, et::DelegateDebugIntId,
                                                    const bool&) override {
    return false;
  }
  et::Result<bool> log_intermediate_output_delegate(const char*, et::DelegateDebugIntId,
                                                    const double&) override {
    return false;
  }
  void create_event_block(const char*) override {}

  et::EventTracerEntry start_profiling_delegate(const char*, et::DelegateDebugIntId) override {
    return {};
  }

  void end_profiling_delegate(et::EventTracerEntry, const void*, size_t) override {}

  void track_allocation(et::AllocatorID, size_t) override {}
  et::AllocatorID track_allocator(const char*) override { return 0; }
  void set_delegation_intermediate_output_filter(et::EventTracerFilterBase*) override {}

 private:
  // Appends a tensor to the dump. `kind` is "delegate", "value" or "output".
  bool write(const char* kind, const char* name, const Tensor& tensor);

  std::string path_;
  std::ofstream file_;
  bool outputs_only_ = false;
  size_t written_ = 0;
  int write_error_ = 0;
  nlohmann::json index_;

  struct Event {
    std::string name;
    et::DebugHandle instruction;
    uint64_t value;
    bool delegated;
  };
  std::vector<Event> events_;
};

}  // namespace layerscope
