#include "program_check.h"

#include <openssl/sha.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "program_generated.h"
#include "qc_compiler_spec_generated.h"

namespace layerscope {
namespace {

std::vector<uint8_t> read_file(const std::string& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error("cannot read " + path + ": " + error.message());
  std::vector<uint8_t> bytes(size);
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(bytes.data()), size)) {
    throw std::runtime_error("cannot read " + path);
  }
  return bytes;
}

std::string sha256_of(const std::vector<uint8_t>& bytes) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(bytes.data(), bytes.size(), digest);
  std::string hex;
  for (const unsigned char byte : digest) {
    hex += "0123456789abcdef"[byte >> 4];
    hex += "0123456789abcdef"[byte & 15];
  }
  return hex;
}

// The root table of a flatbuffer, once its offsets are known to stay inside it.
template <typename Table>
const Table& verified(const uint8_t* data, size_t size, const std::string& what) {
  // A .pte may be longer than a flatbuffer can be: its segments follow the flatbuffer.
  flatbuffers::Verifier verifier(data, std::min<size_t>(size, FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!verifier.VerifyBuffer<Table>(nullptr)) throw std::runtime_error(what + " is malformed");
  return *flatbuffers::GetRoot<Table>(data);
}

void check_soc(const executorch_flatbuffer::BackendDelegate& delegate, const std::string& soc) {
  if (delegate.compile_specs() == nullptr) return;
  for (const auto* spec : *delegate.compile_specs()) {
    if (flatbuffers::GetString(spec->key()) != "qnn_compile_spec" || !spec->value()) continue;
    const auto* info = verified<qnn_delegate::QnnExecuTorchOptions>(
                           spec->value()->data(), spec->value()->size(), "the QNN compile spec")
                           .soc_info();
    const std::string found = info ? qnn_delegate::EnumNameQcomChipset(info->soc_model()) : "";
    if (found != soc) {
      throw std::runtime_error("the program was compiled for " + found + ", not for " + soc +
                               "; lower it again for " + soc);
    }
  }
}

}  // namespace

void check_program(const std::string& path, const std::string& sha256, const std::string& soc) {
  const auto bytes = read_file(path);
  if (const auto found = sha256_of(bytes); found != sha256) {
    throw std::runtime_error("the program is damaged: its SHA-256 is " + found + ", not " + sha256 +
                             "; lower it again");
  }
  const auto& program = verified<executorch_flatbuffer::Program>(bytes.data(), bytes.size(), path);
  if (program.execution_plan() == nullptr) return;
  for (const auto* plan : *program.execution_plan()) {
    if (plan->delegates() == nullptr) continue;
    for (const auto* delegate : *plan->delegates()) check_soc(*delegate, soc);
  }
}

}  // namespace layerscope
