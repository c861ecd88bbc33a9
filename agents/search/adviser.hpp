#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agents/search/ledger.hpp"

namespace warpsmith::agents {

/// What the knowledge base and the playbook have to say to one run. Advice is whole sections of a prompt, in Markdown,
/// and may be empty. Safe to call from many threads.
class Adviser {
 public:
  explicit Adviser(const Ledger& ledger);
  ~Adviser();

  /// Lessons, and the techniques worth trying next. `tried` are those that the run has tried on it or its ancestors.
  [[nodiscard]] std::string for_planner(const Version& parent, std::span<const std::string> tried);

  /// How the technique is done, where it has won, and a fast file for the same kind of operator.
  [[nodiscard]] std::string for_coder(const Version& parent, std::string_view technique);

  [[nodiscard]] std::string for_repair(const Version& broken);

  /// The name under which a planner's words for a technique are kept: a known one, if they mean that.
  [[nodiscard]] std::string technique_named(std::string_view words) const;

  /// Results of the user's earlier runs that may fit this task, as `recalled` drafts that are still to be judged.
  [[nodiscard]] std::vector<Candidate> starting_points() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warpsmith::agents
