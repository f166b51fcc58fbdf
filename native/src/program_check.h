#pragma once

#include <string>

namespace layerscope {

// Throws unless the .pte at `path` has the given SHA-256 and was compiled for `soc`.
//
// The emulator notices neither fault: it runs a damaged context binary, or one for another SoC,
// and gives different values without a word.
void check_program(const std::string& path, const std::string& sha256, const std::string& soc);

}  // namespace layerscope
