// warpsmith-nvrtc: the process in which NVRTC meets a candidate.

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "harness/compile/nvrtc_process.hpp"

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--version")
    return std::puts("warpsmith-nvrtc " WARPSMITH_VERSION) < 0 ? 1 : 0;
  int status = 1;
  try {
    status = warpsmith::serve_nvrtc_request();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
  // NVRTC's destructors are slow, and have nothing to save.
  std::_Exit(status);
}
