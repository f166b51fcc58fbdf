// Runs a .pte through the QNN delegate and streams every intermediate tensor to a file.
// It reads one JSON request a line and answers each with one line; see docs/architecture.md.

#include <sched.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "program_check.h"
#include "runner.h"

namespace {

using nlohmann::json;

// Qualcomm's libraries print to stdout, so replies leave by a private copy of it.
FILE* take_stdout() {
  FILE* replies = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return replies;
}

void reply(FILE* replies, const char* key, json value) {
  const auto line =
      json{{key, std::move(value)}}.dump(-1, ' ', false, json::error_handler_t::replace);
  std::fflush(stdout);  // The emulator gives its reasons there, and the parent reads them next.
  std::fprintf(replies, "%s\n", line.c_str());
  std::fflush(replies);
}

// One of the emulator's threads does the work, and the others spin on any core that they can get.
void stay_on_this_core() {
  const int core = sched_getcpu();
  if (core < 0) return;
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) {
    std::cerr << "usage: layerscope-bridge PROGRAM.pte SHA256 SOC METHOD...\n";
    return 2;
  }
  FILE* replies = take_stdout();
  stay_on_this_core();
  try {
    layerscope::check_program(argv[1], argv[2], argv[3]);
    layerscope::Runner runner(argv[1], {argv + 4, argv + argc});
    reply(replies, "ok", "loaded");
    for (std::string line; std::getline(std::cin, line);) {
      try {
        reply(replies, "ok", runner.run(json::parse(line)));
      } catch (const std::exception& failure) {
        reply(replies, "error", failure.what());
      }
    }
    return 0;
  } catch (const std::exception& failure) {
    reply(replies, "error", failure.what());
    return 1;
  }
}
