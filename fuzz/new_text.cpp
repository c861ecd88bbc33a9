// Any bytes as a model's file, against a baseline: the removal of leftovers, and the search for side effects.

#include "harness/compile/new_text.hpp"

#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  static const TemporaryFolder folder;
  static const Task task{.baseline = {folder.path() / "kernel.cu",
                                      "#define N 4\n__global__ void kernel(float* y) {}\n"
                                      "void launch(float* y) { kernel<<<1, N>>>(y); }\n"
                                      "int main() { launch(make(N)); }\n"},
                         .call = "launch(y)"};
  static const auto settings = build_settings(task, Precision::declared, "sm_90a", {});
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  if (without_leftovers(file, *settings).source.size() > file.size()) std::abort();
  static_cast<void>(side_effects(file, *settings));
  static_cast<void>(lost_functions(file, *settings));
  static_cast<void>(shared_constants_changed(file, *settings));
  return 0;
}
