#pragma once

#include <string>

#include "harness/base/files.hpp"

namespace warpsmith {

// What the program keeps in the data folder, beside the knowledge base. None of it need exist yet.

[[nodiscard]] Path runs_folder();
[[nodiscard]] Path run_folder(const std::string& run);
[[nodiscard]] Path run_report_file(const std::string& run);
[[nodiscard]] Path campaigns_folder();

// A verdict should not depend on a data folder that can be written. Without one, these lie in a temporary folder,
// which outlives the command.
[[nodiscard]] Path cases_folder();
[[nodiscard]] Path inferred_tasks_folder();

/// For one of the folders above. Throws EnvironmentError, with the remedy.
void require_writable_data(const Path& folder);

}  // namespace warpsmith
