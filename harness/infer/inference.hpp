#pragma once

#include <string>
#include <vector>

#include "harness/base/files.hpp"
#include "harness/base/json_fwd.hpp"

namespace warpsmith {

struct InferenceRequest {
  Path file;                               ///< Absolute.
  std::vector<std::string> compile_flags;  ///< Already checked.
  std::string launcher;                    ///< Empty for the only sensible one.
  std::vector<std::string> sizes;          ///< NAME=VALUE.
  std::string emulated = "h100";

  /// If set, nothing is inferred: this task.toml is checked against probes, and `problem` says where it fails.
  Path draft;
};

/// What a bare file's text and its probes say of its task.
struct Inference {
  enum class Outcome {
    done,
    broken,       ///< The file has a fault that its task shows. `problem` is set if it does not even build.
    ambiguous,    ///< The user has to choose among `launchers`.
    incomplete,   ///< `problem` says why. A `definition`, if any, has lines to fill in.
    unsupported,  ///< No task file would help.
  };

  Outcome outcome = Outcome::done;
  std::string problem;
  std::vector<std::string> launchers;     ///< As --launcher takes them.
  std::vector<std::string> descriptions;  ///< One line for each of those.
  std::string launcher;
  std::vector<std::string> compile_flags;   ///< The request's, and the folders found to hold its headers.
  std::vector<std::string> editable;        ///< Absolute paths.
  std::string definition;                   ///< A task.toml less the keys that name files.
  std::vector<std::string> notes;           ///< All that was assumed or narrowed.
  std::string default_sizes;                ///< The one of those that names them, if any.
  std::string burden;                       ///< Why even its smallest call is too much for the emulator, if it is.
  std::string guesses;                      ///< A list of what was made up and may lead a sound kernel out of bounds.
  Path includer;                            ///< The task's source, if the file is only a part of that one.
  std::vector<std::string> remarked_notes;  ///< Those of the notes that the definition has as remarks on its lines.
};

/// Marks each line of a definition that the user has to finish.
inline constexpr std::string_view fill_in_mark = "# FILL IN";

/// Builds and runs the file, so it belongs in a worker. Throws InputError for a bad request.
[[nodiscard]] Inference infer_task(const InferenceRequest& request);

/// The whole task.toml, for this folder.
[[nodiscard]] std::string task_file_text(const Inference& inference, const Path& source, const Path& folder);

[[nodiscard]] Json to_json(const InferenceRequest& request);
[[nodiscard]] InferenceRequest inference_request_from_json(const Json& object);
[[nodiscard]] Json to_json(const Inference& inference);
[[nodiscard]] Inference inference_from_json(const Json& object);

}  // namespace warpsmith
