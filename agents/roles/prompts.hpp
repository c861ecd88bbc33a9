#pragma once

#include <span>
#include <string>
#include <vector>

#include "agents/llm/provider.hpp"
#include "agents/roles/replies.hpp"
#include "agents/text_template.hpp"
#include "harness/task/task.hpp"
#include "knowledge_base/records.hpp"

namespace warpsmith::agents {

/// A candidate, with the slice that models and the tuner see in place of its file.
struct Version : Candidate {
  std::string text;
  int family = 0;  ///< The candidate whose constants were tuned to give this one, or itself.
  bool fully_counted = false;
};

/// A plan of this run, and how far it has come.
struct Tried {
  int parent = 0;
  std::string technique;
  std::string outcome = "being written now";
  std::string note;
};

/// One plan on its way to a correct file.
struct Attempt {
  Version parent;
  Plan plan;
  std::vector<Lesson> lessons;    ///< For the coder: on the technique, or on mending `broken`.
  std::optional<Version> broken;  ///< The last file that was rejected.
  std::string diagnosis;          ///< The verifier's, of `broken`.
  std::string complaint;          ///< What was wrong with the last reply, if it gave no new file.
};

/// Fills the files of prompts/. Each prompt stands alone, for a model that sees nothing else.
class PromptWriter {
 public:
  PromptWriter(const Task& task, const Evaluation& baseline, const std::vector<std::string>& names_used_outside);

  [[nodiscard]] llm::Prompt planner(const Version& parent, std::span<const Tried> tried,
                                    std::span<const Candidate> candidates, std::span<const Lesson> lessons,
                                    std::span<const Technique> techniques) const;
  [[nodiscard]] llm::Prompt coder(const Attempt& attempt) const;

  /// Asks for the first kernel of a task that has none. Of `attempt`, only `broken` and `complaint` count.
  [[nodiscard]] llm::Prompt first_kernel(const Task& task, const Attempt& attempt) const;

  /// Asks why the file was rejected, or else what its profile teaches.
  [[nodiscard]] llm::Prompt verifier(const Attempt& attempt, const Version& judged) const;

 private:
  [[nodiscard]] llm::Prompt prompt(const std::string& role, const TemplateFields& fields) const;
  [[nodiscard]] std::string finding_of(const Version& version) const;

  [[nodiscard]] std::string lessons_text(std::span<const Lesson> lessons) const;

  std::string file_name_;
  std::string category_;
  std::string contract_;
};

}  // namespace warpsmith::agents
