#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "knowledge_base/experience.hpp"
#include "knowledge_base/playbook.hpp"
#include "knowledge_base/sql.hpp"

// What the parts of KnowledgeBase that write, recall and list lessons share.

namespace warpsmith {

constexpr std::string_view sql_now = "strftime('%Y-%m-%dT%H:%M:%fZ')";

/// Goes on with a condition that joins each lesson to the trial that is to be quoted.
constexpr std::string_view select_lessons_on =
    "SELECT lessons.id, kind, architecture, category, dtype, bottleneck, basis, signs, sketch, technique, tries, wins,"
    " failures, mean_log_gain, worth, symptom, advice, iif(helped, diff, ''), gain FROM lessons JOIN trials ON ";

[[nodiscard]] Lesson read_lesson(sql::Statement& row);

/// From the columns architecture, category, dtype, bottleneck, basis, signs and sketch.
[[nodiscard]] Situation read_situation(sql::Statement& row);

/// Equal for the names of one technique.
[[nodiscard]] std::string technique_key(std::string_view name);

/// "[1,2]", for json_each.
[[nodiscard]] std::string json_list(std::span<const std::int64_t> numbers);

/// False if it was there already.
bool insert_winner(sql::Database& database, const Playbook& playbook, Winner winner);

}  // namespace warpsmith
