#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agents/llm/provider.hpp"
#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith::agents {

/// All that is needed to make a run again with no model: its plans, its replies, and the files that no reply holds.
/// Replies are found by plan and role, not by prompt, since a prompt depends on which thread finished first.
class Recording {
 public:
  /// A candidate, less what the harness will find out again.
  struct File {
    Candidate candidate;  ///< Without evaluations.
    std::string verdict;  ///< Empty if it was not judged.
  };

  Recording(const KnowledgeBase& knowledge, const RunId& run);

  /// Throws InputError.
  explicit Recording(const Path& file);
  void save(const Path& file) const;

  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] const std::vector<File>& files() const { return files_; }  ///< By number.
  [[nodiscard]] const std::vector<PlanRecord>& plans() const { return plans_; }

  /// Gives each recorded reply once, at no cost, and fails when asked for one that is not there.
  [[nodiscard]] std::shared_ptr<llm::Provider> provider() const;
  [[nodiscard]] bool has_reply_to(const llm::Prompt& prompt) const;

 private:
  class Player;

  std::uint64_t seed_ = 1;
  std::vector<File> files_;
  std::vector<PlanRecord> plans_;
  std::vector<ModelCall> calls_;  ///< Without prompts.
  std::shared_ptr<Player> player_;
};

}  // namespace warpsmith::agents
