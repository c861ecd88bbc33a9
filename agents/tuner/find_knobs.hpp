#pragma once

#include "agents/tuner/knobs.hpp"
#include "harness/evaluation.hpp"

namespace warpsmith::agents {

/// What is known of a slice besides its text.
struct KnobContext {
  std::vector<std::string> compile_flags;
  std::vector<std::string> names_used_outside;  ///< Kernels among them have launches that no check runs.
  std::set<std::string> fixed_names;            ///< Of knobs that gave only wrong results in another file.
  std::vector<WorkloadProfile> profile;
  std::string profiled_file;  ///< The whole file, which the profile's line numbers are of.
};

/// All the knobs of a slice, each with the promise that its name and the profile give it.
[[nodiscard]] Knobs find_knobs(const std::string& text, const KnobContext& context);

}  // namespace warpsmith::agents
