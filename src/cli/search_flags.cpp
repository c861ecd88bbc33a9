#include "src/cli/search_flags.hpp"

#include "agents/strategies/strategy.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::cli {

void declare_search(Flags& command, Options& options) {
  Flags flags = command.section("The search", &options.given.search);
  flags.option("--strategy", options.strategy, join(agents::strategy_names(), "|"),
               "Which file to build on next: " + agents::describe_strategies());
  flags.repeatable("--hint", options.hints, "TEXT", "An idea of yours for the models to try, or a limit to keep");
  flags.flag("--fresh", options.fresh, "Use no lesson or result of an earlier run");
  flags.option("--max-candidates", options.max_candidates, "N", "Stop after a model has proposed this many files");
  flags.option("--max-calls", options.max_calls, "N", "Stop after this many calls to models, in any role");
  flags.option("--max-tunings", options.max_tunings, "N", "Try at most this many settings of the kernel's constants");
  flags.option("--max-time", options.max_time, "TIME", "For the whole run, such as 90s or 2h");
  flags.option("--plateau", options.plateau, "N", "Stop after this many plans in a row with no gain; 0 never does");
}

}  // namespace warpsmith::cli
