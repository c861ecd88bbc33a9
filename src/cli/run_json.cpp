#include "src/cli/run_json.hpp"

#include <nlohmann/json.hpp>

namespace warpsmith::cli {

void add_result(Json& object, const RunResult& result) {
  object["speedup"] = result.speedup.ratio;
  if (result.basis == "measured") object["speedup_ci"] = {result.speedup.low, result.speedup.high};
  object["basis"] = result.basis;
  object["had_finish"] = result.had_finish;
  object["cost_usd"] = result.cost_usd ? Json(*result.cost_usd) : Json();
  object["stopped_by"] = name_of(result.stopped_by);
  object["warnings"] = result.warnings;
}

}  // namespace warpsmith::cli
