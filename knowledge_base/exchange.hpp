#pragma once

#include <string>
#include <string_view>

#include "harness/base/json_fwd.hpp"
#include "knowledge_base/experience.hpp"

namespace warpsmith {

// An export is JSON in a fixed order, with code as lists of lines, so that it reads well and two of them diff well. It
// holds trials and not their sums, since only trials can be merged without counting any twice.

[[nodiscard]] Json experience_to_json(const Experience& experience);

/// Takes whatever `plain_text` does. Throws InputError, which names the file and the place.
[[nodiscard]] Experience read_experience(std::string_view saved, const std::string& file_name);

/// By its start alone.
[[nodiscard]] bool looks_like_an_export(std::string_view text);

// The parts of an export.
[[nodiscard]] Json lesson_key_to_json(LessonKind kind, const std::string& technique, const Situation& situation);
[[nodiscard]] Json trial_to_json(const Trial& trial);
[[nodiscard]] Json winner_to_json(const Winner& winner);
[[nodiscard]] Winner winner_from_text(std::string_view text);  ///< Throws InputError.

// As the database and a recording hold them.
[[nodiscard]] Json knob_changes_to_json(std::span<const KnobChange> changes);
[[nodiscard]] std::vector<KnobChange> knob_changes_from_json(const Json& list);

}  // namespace warpsmith
