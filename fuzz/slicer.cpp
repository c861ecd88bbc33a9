// Any bytes as a CUDA file: its limits, tokens, outline, slice, splice and both views.

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "harness/base/error.hpp"
#include "harness/compile/source_limits.hpp"
#include "tests/support/slicer_properties.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string file(reinterpret_cast<const char*>(data), size);
  try {
    warpsmith::require_within_limits({"kernel.cu", file});
  } catch (const warpsmith::InputError&) {
    return 0;
  }
  const char* broken = warpsmith::broken_slicer_property(file);
  if (broken == nullptr) return 0;
  std::fputs(broken, stderr);
  std::abort();
}
