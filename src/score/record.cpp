#include "src/score/record.hpp"

#include <algorithm>

namespace warpsmith::score {

std::string TaskScore::verdict() const {
  if (!fault) return "correct";
  return fault->kind == broken_task || fault->kind == no_solution || fault->kind == not_run ? "unsupported"
                                                                                            : fault->kind;
}

bool Scoreboard::has_passed() const { return std::ranges::count(remarks, Level::error, &Remark::level) == 0; }

const TaskScore* Scoreboard::find(std::string_view path) const {
  const auto found = std::ranges::find(tasks, path, &TaskScore::path);
  return found == tasks.end() ? nullptr : &*found;
}

const char* name_of(Level level) {
  return level == Level::error ? "error" : (level == Level::warning ? "warning" : "note");
}

bool is_same_shape(const Axes& one, const Axes& other) { return std::ranges::is_permutation(one, other); }

}  // namespace warpsmith::score
