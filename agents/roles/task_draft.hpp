#pragma once

#include <functional>

#include "agents/llm/provider.hpp"
#include "harness/infer/inference.hpp"

namespace warpsmith::agents {

struct DraftRequest {
  std::string source;
  const Inference& inference;      ///< What the harness found by itself.
  std::vector<std::string> sizes;  ///< As --set gave them.
  std::optional<double> max_cost_usd;

  /// Says what is wrong with a definition; nothing if it is taken.
  std::function<std::string(const std::string&)> check;

  llm::Purse* purse = nullptr;  ///< Pays too, and may be shared with the search that follows.
};

struct DraftResult {
  std::string problem;  ///< Empty if the last definition checked was taken.
  int drafts = 0;
  std::optional<double> cost_usd = 0;  ///< Empty if the price is unknown.
};

/// Has a model write a task's definition, and mend it a few times. It may use no key that names a file, runs a program
/// or weakens the checks.
[[nodiscard]] DraftResult draft_task(const DraftRequest& request, llm::Provider& provider, const std::stop_token& stop);

}  // namespace warpsmith::agents
