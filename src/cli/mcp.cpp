// `mcp`: serves the commands to a coding agent.

#include <fmt/core.h>

#include "src/cli/commands.hpp"
#include "src/cli/settings.hpp"
#include "src/mcp/server.hpp"

namespace warpsmith::cli {
namespace {

template <class Value>
void pass_on(std::vector<std::string>& flags, const char* flag, const std::optional<Value>& value) {
  if (value) flags.insert(flags.end(), {flag, fmt::format("{}", *value)});
}

mcp::UserFlags flags_for_jobs(const Options& options) {
  mcp::UserFlags flags;
  pass_on(flags.common, "--device", options.device);
  pass_on(flags.common, "--seed", options.seed);
  pass_on(flags.common, "--jobs", options.jobs);
  pass_on(flags.common, "--max-memory", options.max_memory);
  pass_on(flags.common, "--require", options.require);
  pass_on(flags.common, "--nats", options.nats);
  pass_on(flags.common, "--nats-wait", options.nats_wait);
  if (options.quiet) flags.common.emplace_back("--quiet");
  if (options.rivals) flags.common.emplace_back("--rivals");
  if (options.run_python) flags.common.emplace_back("--run-python");
  for (const std::string& model : options.models) flags.model.insert(flags.model.end(), {"--model", model});
  pass_on(flags.model, "--base-url", options.base_url);
  pass_on(flags.model, "--api-key-env", options.api_key_env);
  pass_on(flags.model, "--max-cost", options.max_cost);
  return flags;
}

Exit serve_mcp(const Invocation& invocation) {
  // A slip in the flags or the settings is the user's to see now, and not the agent's in every call.
  (void)resolve_settings(invocation.options);
  mcp::serve(flags_for_jobs(invocation.options), invocation.interrupt);
  return invocation.interrupt.stop_requested() ? Exit::interrupted : Exit::done;
}

constexpr const char* mcp_examples = R"(
Example, in a client's settings:
  {"mcpServers": {"warpsmith": {"command": "/path/to/build/warpsmith", "args": ["mcp"]}}}

It speaks the Model Context Protocol on standard input and output. Its flags apply to every tool call.)";

Action declare_mcp(Flags& flags, Options& options) {
  flags.repeatable("--model", options.models, "PROVIDER/NAME", "For `optimize` and `init` (default: none)");
  flags.option("--base-url", options.base_url, "URL", "The provider's address");
  flags.option("--api-key-env", options.api_key_env, "NAME", "The environment variable that holds the key");
  flags.option("--max-cost", options.max_cost, "USD", "The most that one tool call may spend");
  return serve_mcp;
}

}  // namespace

const Command mcp_command{"mcp", "Serve the harness to a coding agent", mcp_examples, declare_mcp};

}  // namespace warpsmith::cli
