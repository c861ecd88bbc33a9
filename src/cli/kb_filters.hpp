#pragma once

#include "knowledge_base/knowledge_base.hpp"
#include "src/cli/flags.hpp"

namespace warpsmith::cli {

using KbField = Selection::Field;

/// The flags of `kb` that narrow what it lists or exports.
class KbFilters {
 public:
  void declare(Flags& command);

  /// Throws InputError.
  [[nodiscard]] Selection selection(const Playbook& playbook) const;

 private:
  std::vector<std::vector<std::string>> typed_;  ///< By filter.
};

/// The playbook belongs to no task, run or basis.
[[nodiscard]] bool is_selected(const Technique& technique, const Selection::Condition& condition);

}  // namespace warpsmith::cli
