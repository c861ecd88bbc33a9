// Any bytes, as a CUDA file.

#include <cstdint>
#include <cstdlib>

#include "harness/compile/slice.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  const warpsmith::Slice slice(file, "launch(x)");
  if (slice.splice(slice.text()) != file) std::abort();
  return 0;
}
