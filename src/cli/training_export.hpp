#pragma once

#include "src/cli/commands.hpp"
#include "src/training/datasets.hpp"

namespace warpsmith::cli {

/// Writes the runs that TASK names (one run, a task's, or `all`) as JSON Lines. `name` is the data set's.
Exit export_training_data(training::Dataset dataset, const std::string& name, const Invocation& invocation);

}  // namespace warpsmith::cli
