#include "src/cli/options.hpp"

#include "agents/llm/provider.hpp"

namespace warpsmith::cli {

void declare_common(Flags& command, Options& options) {
  Flags flags = command.section("Every command", &options.given.common);
  flags.flag("-q,--quiet", options.quiet, "Show no progress");
  flags.option("--device", options.device, "DEVICE", "auto (default), gpu[:N] or emulator[:NAME]");
  flags.option("--seed", options.seed, "N", "The same seed gives the same test cases (default 1)");
  flags.option("-j,--jobs", options.jobs, "N", "Processor cores to use (default: all, up to 8)");
}

void declare_judging(Flags& command, Options& options) {
  Flags flags = command.section("Judging", &options.given.judging);
  flags.option("--require", options.require, "measured", "Exit with 3 rather than give a modelled time");
  flags.option("--max-memory", options.max_memory, "SIZE", "Refuse a task that needs more device memory, such as 8G");
  flags.flag("--rivals", options.rivals, "On a GPU, also time the task's rivals, such as cuBLAS. They have no sandbox");
  flags.flag("--run-python", options.run_python, "Run the task's Python, such as reference.py. It has no sandbox");
  flags.option("--nats", options.nats, "URL", "The NATS server through which workers judge files, or `none`");
  flags.option("--nats-wait", options.nats_wait, "TIME", "How long to wait for that server or a worker (default 15m)");
}

void declare_file_flags(Flags& command, Options& options) {
  Flags flags = command.section("The task");
  flags.option("--launcher", options.launcher, "NAME", "For a .cu file with no task.toml: the function to call");
  flags.repeatable("--set", options.sizes, "AXIS=VALUE", "Change that size in every workload");
  flags.repeatable("-I,--include", options.include_folders, "DIR", "Look for headers there too");
  flags.repeatable("-D,--define", options.macros, "NAME[=VALUE]", "Define a macro");
  flags.option("--compile-commands", options.compile_commands, "PATH",
               "Take flags from this compile_commands.json, or `none` (default for a .cu file: the nearest)");
}

void declare_task(Flags& flags, Options& options) {
  flags.argument("TASK", options.task, "A .cu file, a task's folder or task.toml, or a shipped task's name");
  declare_file_flags(flags, options);
  declare_judging(flags, options);
}

void declare_nvcc(Flags& flags, Options& options) {
  flags.flag("--nvcc", options.nvcc, "Build the whole file with nvcc, which is slower");
}

void declare_candidate(Flags& flags, Options& options) {
  declare_task(flags, options);
  flags.optional_argument("CANDIDATE", options.file, "A .cu file (default: the task's own source)");
  declare_nvcc(flags, options);
}

void declare_model(Flags& command, Options& options) {
  Flags flags = command.section("Models", &options.given.models);
  flags.repeatable("--model", options.models, "PROVIDER/NAME",
                   "none (default), " + llm::list_providers() + ". Repeat it to let a search pick among several");
  flags.repeatable("--planner-model", options.planner_models, "PROVIDER/NAME", "For the planner alone");
  flags.repeatable("--coder-model", options.coder_models, "PROVIDER/NAME", "For the coder alone");
  flags.repeatable("--verifier-model", options.verifier_models, "PROVIDER/NAME", "For the verifier alone");
  flags.option("--base-url", options.base_url, "URL", "The provider's address, if not its usual one");
  flags.option("--api-key-env", options.api_key_env, "NAME", "The environment variable that holds the key");
  flags.option("--reasoning-effort", options.reasoning_effort, "LEVEL", "Passed to the provider, such as low or high");
  flags.option("--max-output-tokens", options.max_output_tokens, "N", "The longest reply");
  flags.option("--max-call-time", options.max_call_time, "TIME", "The longest call, with its retries");
  flags.option("--provider-wait", options.provider_wait, "TIME", "How long to retry a busy provider (default 15m)");
  flags.option("--max-cost", options.max_cost, "USD", "The most to spend on models");
}

void declare_allow_unconfined(Flags& flags, Options& options) {
  flags.flag("--allow-unconfined", options.allow_unconfined,
             "Build and run code that is not yours even where this machine cannot confine it");
}

void declare_force(Flags& flags, Options& options, const char* help) { flags.flag("-f,--force", options.force, help); }

}  // namespace warpsmith::cli
