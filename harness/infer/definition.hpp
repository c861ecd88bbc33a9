#pragma once

#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {

/// A commented task.toml, less the keys that name files. What is not known stands as a line to fill in.
[[nodiscard]] std::string definition_of(const Findings& findings, const SourceView& view);

/// Empty if the user gave them all.
[[nodiscard]] std::string note_of_default_sizes(const Findings& findings);

/// What was assumed or narrowed of single sizes, tensors and scalars, whose lines in the definition say so too.
[[nodiscard]] std::vector<std::string> remarked_notes_of(const Findings& findings);

/// All that was assumed or narrowed, in sentences.
[[nodiscard]] std::vector<std::string> notes_of(const Findings& findings);

}  // namespace warpsmith::infer
