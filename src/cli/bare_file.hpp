#pragma once

#include "harness/infer/inference.hpp"
#include "harness/task/task.hpp"
#include "src/cli/commands.hpp"

namespace warpsmith::cli {

/// Whether TASK is a CUDA file that no task.toml beside it describes, or of which a launcher is named.
[[nodiscard]] bool is_bare_file(const Options& options);

/// Those of its project's compile_commands.json, which is announced, then -I and -D.
[[nodiscard]] std::vector<std::string> compile_flags_for(const Path& source, bool looks_for_project,
                                                         const Invocation& invocation);

/// When a model that the settings name is asked for a draft.
enum class Drafting { never, if_incomplete, always };

/// Works out the task of the file in TASK, asking for a launcher on a terminal. Its outcome is `done`, `broken` or
/// `incomplete`; for the others it throws InputError or EnvironmentError.
[[nodiscard]] Inference infer_bare_file(const Invocation& invocation, Drafting drafting);

/// Why there is no task, with the lines of its file that are to be filled in.
[[nodiscard]] std::string describe_problem(const Inference& inference, const std::string& file);

/// Keeps a task under the data folder, named by its content, so that runs can open it later. Returns its file.
[[nodiscard]] Path keep_inferred_task(const Inference& inference, const Path& source);

/// Whether it is one of those.
[[nodiscard]] bool is_inferred(const Task& task);

/// Beside an inferred task, and in its saved cases: what was guessed, in words.
[[nodiscard]] Path guesses_file_of(const Task& task);

/// Why a finding on such a task's own source is no verdict on it. Empty if it is one.
[[nodiscard]] std::string doubt_of(const Finding& finding, const Task& task);

}  // namespace warpsmith::cli
