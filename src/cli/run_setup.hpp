#pragma once

#include "harness/device_choice.hpp"
#include "knowledge_base/records.hpp"
#include "src/cli/configurations.hpp"
#include "src/cli/settings.hpp"

namespace warpsmith::cli {

/// What a run stores of its command, beside its flags, so that `resume` needs only its name.
struct RunSetup {
  ConfigurationFlags listed;
  std::string record_to;
  RunId retimed;            ///< The run whose finalists it measures.
  std::string campaign;     ///< The one that it belongs to.
  double drafting_usd = 0;  ///< Spent on its task, before the run began.
  std::string device;       ///< Only read: what is stored is the run's own.
};

/// For RunRecord::setup. It holds no key, and no flag that grants trust.
[[nodiscard]] std::string setup_text(const RunSetup& setup, const Options& options, const Settings& settings,
                                     const DeviceChoice& device);
[[nodiscard]] RunSetup read_setup(const RunRecord& run);

/// Fills in what was not typed from what the run has stored. Goes to the run's working folder, where its relative
/// paths and its warpsmith.toml are, unless a model is named anew. Throws InputError.
[[nodiscard]] Options options_to_resume(const RunRecord& run, Options typed);

/// Changes the working folder, if that one exists. A relative WARPSMITH_HOME keeps its meaning.
void go_to_folder(const Path& folder);

}  // namespace warpsmith::cli
