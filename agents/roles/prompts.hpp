#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agents/llm/provider.hpp"
#include "agents/roles/plans.hpp"
#include "agents/roles/version.hpp"
#include "agents/text_template.hpp"
#include "harness/task/task.hpp"

namespace warpsmith::agents {

/// A plan of this run, and how far it has come.
struct Tried {
  int parent = 0;
  std::string technique;
  std::string outcome;
  std::string note;
};

/// One plan on its way to a correct file.
struct Attempt {
  Version parent;
  std::optional<Version> mate;  ///< A second parent, whose idea is to be brought in.
  int plan_number = 0;
  bool is_unplanned = false;  ///< The coder works alone.
  Plan plan;
  std::string advice;             ///< For the coder: on the technique, or on mending `broken`.
  std::optional<Version> broken;  ///< The last file that was rejected.
  std::string diagnosis;          ///< The verifier's, of `broken`.
  std::string complaint;          ///< What was wrong with the last reply, if it gave no new file.
};

/// What the planner is told besides the parents.
struct Briefing {
  std::vector<Version> variants;
  std::vector<Tried> tried;
  std::string tunings;
  std::string advice;
  int plans_wanted = 1;
  bool may_name_none = true;
};

/// Fills the files of prompts/. Each prompt stands alone, for a model that sees nothing else.
class PromptWriter {
 public:
  PromptWriter(const Task& task, const DeviceName& device, const std::vector<std::string>& names_used_outside,
               const std::vector<std::string>& hints);

  [[nodiscard]] llm::Prompt planner(const Attempt& attempt, const Briefing& briefing) const;
  [[nodiscard]] llm::Prompt coder(const Attempt& attempt) const;

  /// Asks for the first kernel of a task that has none. Of `attempt`, only `broken` and `complaint` count.
  [[nodiscard]] llm::Prompt first_kernel(const Task& task, const Attempt& attempt) const;

  /// Asks why the file was rejected, or else what its profile teaches.
  [[nodiscard]] llm::Prompt verifier(const Attempt& attempt, const Version& judged) const;

 private:
  [[nodiscard]] llm::Prompt prompt(const std::string& role, const TemplateFields& fields) const;
  [[nodiscard]] TemplateFields planner_fields(const Attempt& attempt, const Briefing& briefing) const;
  [[nodiscard]] TemplateFields coder_fields(const Attempt& attempt, std::string_view advice) const;
  [[nodiscard]] std::string finding_of(const Version& version) const;

  std::string file_name_;
  std::vector<TemplateFields> hints_;
  std::string contract_;
};

}  // namespace warpsmith::agents
