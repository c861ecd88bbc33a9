#include "src/cli/run_json.hpp"

#include <nlohmann/json.hpp>

#include "agents/search/usage.hpp"
#include "harness/base/or_null.hpp"

namespace warpsmith::cli {

void add_result(Json& object, const RunResult& result) {
  object["speedup"] = result.speedup.ratio;
  if (result.basis == "measured") object["speedup_ci"] = {result.speedup.low, result.speedup.high};
  object["basis"] = result.basis;
  object["had_finish"] = result.had_finish;
  object["cost_usd"] = or_null(result.cost_usd);
  object["stopped_by"] = name_of(result.stopped_by);
  object["warnings"] = result.warnings;
}

Json outcomes_to_json(const CandidateCounts& counts) {
  return {{"timed", counts.timed},       {"rejected", counts.rejected}, {"unsupported", counts.unsupported},
          {"repeated", counts.repeated}, {"unusable", counts.unusable}, {"screened", counts.screened},
          {"pending", counts.pending}};
}

void add_usage(Json& object, std::span<const ModelCall> calls) {
  const agents::UsageTotal usage = agents::usage_of(calls);
  object["calls"] = usage.calls;
  object["input_tokens"] = or_null(usage.input_tokens);
  object["output_tokens"] = or_null(usage.output_tokens);
}

}  // namespace warpsmith::cli
