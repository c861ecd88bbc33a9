#include "gpu_check/subjects.hpp"

#include <algorithm>

#include "harness/base/folders.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/cases/shapes.hpp"

namespace warpsmith::gpu_check {
namespace {

namespace fs = std::filesystem;

std::vector<Path> kernels_in(const char* group) {
  std::vector<Path> files;
  for (const auto& entry : fs::directory_iterator(shipped_folder() / "test_kernels" / group)) {
    if (entry.path().extension() == ".cu") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

/// The kernels of a group share its task.toml and its headers.
Subject as_task(const Path& kernel, Subject::Kind kind, const Path& scratch) {
  const Path folder = scratch / kernel.stem();
  for (const auto& entry : fs::directory_iterator(kernel.parent_path())) {
    if (entry.path().extension() != ".cu") write_file(folder / entry.path().filename(), read_file(entry.path()));
  }
  write_file(folder / "kernel.cu", read_file(kernel));
  return {kernel.stem(), kind, folder / "task.toml", folder / "kernel.cu"};
}

Subject guilty_twin(Subject twin) {
  const Path source = twin.source.parent_path() / "guilty.cu";
  write_file(source, "#define GUILTY 1\n" + read_file(twin.source));
  twin.name += "/guilty";
  twin.kind = Subject::Kind::guilty;
  twin.source = source;
  return twin;
}

}  // namespace

std::vector<Subject> all_subjects(const Path& scratch, const std::vector<std::string>& tasks) {
  std::vector<Subject> subjects;
  for (const std::string& name : tasks) {
    const Path file = shipped_folder() / "tasks" / name / "task.toml";
    const Path source = load_task(file).baseline.path;
    subjects.push_back({name, Subject::Kind::task, file, source});
    if (name == "sgemm") subjects.insert(subjects.begin(), {name + "/1ms", Subject::Kind::resized, file, source});
  }
  for (const Path& kernel : kernels_in("families")) subjects.push_back(as_task(kernel, Subject::Kind::family, scratch));
  for (const Path& kernel : kernels_in("twins")) {
    Subject twin = as_task(kernel, Subject::Kind::innocent, scratch);
    twin.tool = twin.name.substr(0, twin.name.find('_'));
    subjects.push_back(twin);
    subjects.push_back(guilty_twin(twin));
  }
  return subjects;
}

std::optional<std::string> unmet_need(std::string_view source, const DeviceSpec& card) {
  constexpr std::string_view marker = "// Needs sm_";
  if (!source.starts_with(marker)) return std::nullopt;
  const std::string needed(source.substr(marker.size(), source.find('.') - marker.size()));
  const bool is_met =
      needed.ends_with('a') ? card.architecture() == "sm_" + needed : card.compute_capability >= std::stoi(needed);
  return is_met ? std::nullopt : std::optional("needs sm_" + needed + ", and the card is " + card.architecture());
}

TaskRequest sized(const Subject& subject, double max_bytes) {
  const Task task = load_task(subject.task_file);
  Axes axes = task.workloads.front().axes;
  while (task.footprint(axes) > max_bytes) {
    const std::optional<Axes> smaller = smaller_workload(task, axes);
    if (!smaller) break;
    axes = *smaller;
  }
  TaskRequest request{.file = subject.task_file};
  for (const auto& [name, value] : axes) request.sizes.push_back(name + "=" + std::to_string(value));
  return request;
}

}  // namespace warpsmith::gpu_check
