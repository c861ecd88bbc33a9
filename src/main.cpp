#include "harness/worker/worker_main.hpp"
#include "src/cli/program.hpp"

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == warpsmith::worker_argument) return warpsmith::worker_main();
  return warpsmith::cli::run({argv + 1, argv + argc});
}
