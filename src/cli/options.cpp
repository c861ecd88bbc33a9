#include "src/cli/options.hpp"

#include "agents/llm/provider.hpp"

namespace warpsmith::cli {

void declare_common(Flags& flags, Options& options) {
  flags.flag("-q,--quiet", options.quiet, "Show no progress");
  flags.option("--device", options.device, "DEVICE", "auto (default), gpu[:N] or emulator[:NAME]");
  flags.option("--seed", options.seed, "N", "The same seed gives the same cases (default 1)");
  flags.option("-j,--jobs", options.jobs, "N", "Processor cores to use (default: all, up to 8)");
  flags.option("--max-memory", options.max_memory, "SIZE", "Refuse a task that needs more device memory, such as 8G");
  flags.flag("--rivals", options.rivals, "Time the task's rivals on a GPU. Their code runs with no sandbox");
  flags.flag("--run-python", options.run_python, "Run the task's Python, such as reference.py. It has no sandbox");
  flags.option("--require", options.require, "measured", "Exit with 3 rather than give a modelled time");
  flags.option("--nats", options.nats, "URL", "Have files judged by the workers of this NATS server, or `none`");
  flags.option("--nats-wait", options.nats_wait, "TIME", "How long to do without it, or a worker (default 15m)");
}

void declare_file_flags(Flags& flags, Options& options) {
  flags.option("--launcher", options.launcher, "NAME", "For a bare file: the function or kernel to call");
  flags.repeatable("--set", options.sizes, "AXIS=VALUE", "Change that size in every workload");
  flags.repeatable("-I", options.include_folders, "FOLDER", "Look for headers there too");
  flags.repeatable("-D", options.macros, "NAME[=VALUE]", "Define a macro");
  flags.option("--compile-commands", options.compile_commands, "PATH|none",
               "Take flags from this compile_commands.json (default for a bare file: the nearest)");
}

void declare_task(Flags& flags, Options& options) {
  flags.argument("TASK", options.task, "A .cu file, a task's folder or task.toml, or a shipped task's name");
  declare_file_flags(flags, options);
}

void declare_nvcc(Flags& flags, Options& options) {
  flags.flag("--nvcc", options.nvcc, "Build the whole file with nvcc, which is slower");
}

void declare_candidate(Flags& flags, Options& options) {
  declare_task(flags, options);
  flags.optional_argument("CANDIDATE", options.file, "A .cu file (default: the task's own source)");
  declare_nvcc(flags, options);
}

void declare_model(Flags& flags, Options& options) {
  static const std::string providers =
      "none (default), " + llm::list_providers() + ". Repeat it to let a search pick among several";
  flags.repeatable("--model", options.models, "PROVIDER/NAME", providers.c_str());
  flags.repeatable("--planner-model", options.planner_models, "PROVIDER/NAME", "For the planner alone");
  flags.repeatable("--coder-model", options.coder_models, "PROVIDER/NAME", "For the coder alone");
  flags.repeatable("--verifier-model", options.verifier_models, "PROVIDER/NAME", "For the verifier alone");
  flags.option("--base-url", options.base_url, "URL", "The provider's address");
  flags.option("--api-key-env", options.api_key_env, "NAME", "The environment variable that holds the key");
  flags.option("--reasoning-effort", options.reasoning_effort, "LEVEL", "Passed to the provider");
  flags.option("--max-output-tokens", options.max_output_tokens, "N", "For each reply");
  flags.option("--max-call-time", options.max_call_time, "TIME", "For one call, with its retries");
  flags.option("--patience", options.patience, "TIME", "How long to retry a busy provider (default 15m)");
  flags.option("--max-cost", options.max_cost, "USD", "Never spend more on models");
}

}  // namespace warpsmith::cli
