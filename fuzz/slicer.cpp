// Any bytes as a CUDA file: its tokens, outline, slice, splice and both views.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/support/slicer_properties.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char* broken = warpsmith::broken_slicer_property({reinterpret_cast<const char*>(data), size});
  if (broken == nullptr) return 0;
  std::fputs(broken, stderr);
  std::abort();
}
