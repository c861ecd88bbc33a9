// Any bytes as PTX. Each kernel is parsed and decoded, or is a Rejection. Nothing runs.

#include <cstdint>

#include "harness/base/finding.hpp"
#include "harness/emulator/decode/loaded_module.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith::emulator;
  try {
    Memory memory;
    LoadedModule module({reinterpret_cast<const char*>(data), size}, memory, false);
    for (const ptx::Function& function : module.unit().functions) {
      if (function.is_kernel && function.has_body) static_cast<void>(module.kernel(std::string(function.name)));
    }
  } catch (const warpsmith::Rejection&) {
    return 0;
  }
  return 0;
}
