#include "src/files/data_layout.hpp"

#include <cstdlib>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith {
namespace {

Path in_data_folder_or_spare(const char* name) {
  Path usual = data_folder() / name;
  if (obstacle_to_writing_in(usual).empty()) return usual;
  static const Path spare = [] {
    std::error_code absent;
    std::string pattern = std::filesystem::temp_directory_path(absent) / "warpsmith-kept-XXXXXX";
    return absent || mkdtemp(pattern.data()) == nullptr ? Path() : Path(pattern);
  }();
  return spare.empty() ? usual : spare / name;
}

}  // namespace

Path runs_folder() { return data_folder() / "runs"; }
Path run_folder(const std::string& run) { return runs_folder() / run; }
Path run_report_file(const std::string& run) { return run_folder(run) / "report.html"; }
Path campaigns_folder() { return data_folder() / "campaigns"; }
Path cases_folder() { return in_data_folder_or_spare("cases"); }
Path inferred_tasks_folder() { return in_data_folder_or_spare("inferred"); }

void require_writable_data(const Path& folder) {
  for (const Path& each : {data_folder(), folder}) {
    const std::string obstacle = obstacle_to_writing_in(each);
    if (obstacle.empty()) continue;
    throw EnvironmentError("results could not be kept, so nothing was begun: " + obstacle +
                           "\nhelp: make that folder writable, or set WARPSMITH_HOME to one that is");
  }
}

}  // namespace warpsmith
