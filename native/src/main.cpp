// Runs a .pte through the QNN delegate and streams every intermediate tensor to a file.
// It reads one JSON request a line and answers each with one line; see docs/architecture.md.

#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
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
// Bridges that run side by side each get a slot, which counts the cores that they may use.
void stay_on_one_core() {
  int core = sched_getcpu();
  cpu_set_t cores;
  const char* slot = std::getenv("LAYERSCOPE_BRIDGE_SLOT");
  if (slot != nullptr && sched_getaffinity(0, sizeof cores, &cores) == 0) {
    auto before = std::strtoul(slot, nullptr, 10) % CPU_COUNT(&cores);
    for (core = 0; !CPU_ISSET(core, &cores) || before-- > 0;) ++core;
  }
  if (core < 0) return;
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
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // A sample may take minutes, and nobody would wait for it.
  stay_on_one_core();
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
