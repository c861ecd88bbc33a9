// Any bytes as a task.toml. It loads, and then can be described and sized, or it is an InputError.

#include <cstdint>

#include "harness/base/error.hpp"
#include "harness/task/task_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  static const TemporaryFolder folder;
  for (const char* name : {"kernel.cu", "reference.cu", "rival.cu"}) {
    if (!std::filesystem::exists(folder.path() / name)) write_file(folder.path() / name, "void launch() {}\n");
  }
  write_file(folder.path() / "task.toml", {reinterpret_cast<const char*>(data), size});
  try {
    const Task task = load_task(folder.path() / "task.toml");
    static_cast<void>(describe(task));
    for (const Workload& workload : task.workloads) static_cast<void>(task.footprint(workload.axes));
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
