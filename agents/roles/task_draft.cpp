#include "agents/roles/task_draft.hpp"

#include <algorithm>

#include "agents/llm/purse.hpp"
#include "agents/roles/replies.hpp"
#include "agents/text_template.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"

namespace warpsmith::agents {
namespace {

constexpr int most_drafts = 3;
constexpr std::size_t most_source_bytes = 200'000;

/// Its last fenced block that has a `call`, or all of it, less the keys that the harness writes itself.
std::string definition_in(std::string_view reply) {
  std::vector<std::string> blocks{""};
  for (const std::string_view line : split_lines(reply)) {
    const std::string_view key = trim(line.substr(0, line.find('=')));
    if (trim(line).starts_with("```")) {
      blocks.emplace_back();
    } else if (key != "format" && key != "source" && key != "launcher") {
      blocks.back().append(line).append("\n");
    }
  }
  for (std::size_t i = blocks.size(); i-- > 0;) {
    if (i % 2 == 1 && contains(blocks[i], "call")) return blocks[i];
  }
  return blocks[0];
}

std::string forbidden_keys_in(const std::string& definition) {
  try {
    const TomlValue root = TomlValue::parse(definition, "draft");
    root.allow_only({"description", "category", "call", "setup", "prepare", "state", "axes", "tensors", "scalars",
                     "matrices", "workloads"});
    for (const TomlValue& tensor : root.at("tensors").entries())
      tensor.allow_only(
          {"shape", "dtype", "role", "range", "strides", "structure", "total", "shortest", "longest", "host"});
    const TomlValue* workloads = root.find("workloads");
    for (const TomlValue& workload : workloads != nullptr ? workloads->elements() : std::vector<TomlValue>()) {
      for (const TomlValue& size : workload.entries()) static_cast<void>(size.number());
    }
    for (const TomlValue& matrix :
         root.find("matrices") != nullptr ? root.at("matrices").entries() : std::vector<TomlValue>())
      matrix.allow_only({"shape", "row_offsets", "row_indices", "col_indices", "values"});
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace

DraftResult draft_task(const DraftRequest& request, llm::Provider& provider, const std::stop_token& stop) {
  if (request.max_cost_usd && !provider.has_price()) return {"its price is unknown, so --max-cost cannot be kept"};
  const Inference& known = request.inference;
  DraftResult result;
  std::string definition;
  llm::Purse purse(request.max_cost_usd);
  while (result.drafts < most_drafts) {
    const llm::Prompt prompt{
        "drafter", fill_template("prompts/drafter_system.md", {}),
        fill_template("prompts/drafter.md", {{"source", shortened(plain_text(request.source), most_source_bytes)},
                                             {"launcher", known.launcher},
                                             {"inferred", known.definition},
                                             {"open", known.problem.substr(0, known.problem.find("\nhelp: "))},
                                             {"sizes", join(request.sizes, ", ")},
                                             {"draft", definition},
                                             {"problem", result.problem}})};
    llm::Tab tab({&purse, request.purse});
    std::optional<llm::Reply> reply;
    try {
      reply = provider.ask_on(tab, prompt, stop);
    } catch (const EnvironmentError& error) {
      if (result.drafts == 0) throw;
      // What the earlier drafts cost is still to be told.
      return {error.what(), result.drafts, result.cost_usd};
    }
    if (tab.ran_short())
      return {"a further reply could cost more than --max-cost allows", result.drafts, result.cost_usd};
    if (!reply) return {"interrupted", result.drafts, result.cost_usd};
    ++result.drafts;
    result.cost_usd =
        llm::sum_of_costs(result.cost_usd, reply->cost_usd ? std::optional(tab.known_usd()) : std::nullopt);
    if (reply->outcome == llm::Outcome::refused) return {"it refused: " + reply->text, result.drafts, result.cost_usd};
    definition = definition_in(reply->text);
    result.problem = forbidden_keys_in(definition);
    if (result.problem.empty()) result.problem = request.check(definition);
    if (result.problem.empty()) break;
  }
  return result;
}

}  // namespace warpsmith::agents
