// warpsmith-nvrtc: the process in which NVRTC meets a candidate.

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "harness/compile/nvrtc_process.hpp"

int main() {
  int status = 1;
  try {
    status = warpsmith::serve_nvrtc_request();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
  // NVRTC's destructors are slow, and have nothing to save.
  std::_Exit(status);
}
