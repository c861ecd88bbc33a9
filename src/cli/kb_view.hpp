#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge_base/experience.hpp"
#include "knowledge_base/playbook.hpp"
#include "src/cli/console.hpp"

namespace warpsmith::cli {

/// What a `kb` command has found.
struct KbListing {
  std::vector<Lesson> lessons;
  std::vector<Winner> winners;
  std::vector<const Technique*> techniques;
  bool is_cut = false;  ///< The limit left some out.

  [[nodiscard]] bool empty() const { return lessons.empty() && winners.empty() && techniques.empty(); }
};

/// A table of each, after `remark`.
void print_tables(const KbListing& listing, const std::string& remark, Console& console);

void print_lesson(const Lesson& lesson, const std::vector<Trial>& trials, Console& console);
void print_technique(const Technique& technique, const std::vector<Lesson>& lessons, Console& console);
void print_winners(const std::vector<Winner>& winners, Console& console);

}  // namespace warpsmith::cli
