// `mcp`: serves the commands to a coding agent.

#include "src/cli/commands.hpp"
#include "src/cli/settings.hpp"
#include "src/mcp/server.hpp"

namespace warpsmith::cli {
namespace {

Exit serve_mcp(const Invocation& invocation) {
  // A slip in the flags or the settings is the user's to see now, and not the agent's in every call.
  (void)resolve_settings(invocation.options);
  const GivenFlags& given = invocation.options.given;
  mcp::serve({given.common, given.judging, given.models}, invocation.interrupt);
  return invocation.interrupt.stop_requested() ? Exit::interrupted : Exit::done;
}

constexpr const char* mcp_examples = R"(
Example, in a client's settings:
  {"mcpServers": {"warpsmith": {"command": "/path/to/warpsmith", "args": ["mcp"]}}}

It speaks the Model Context Protocol on standard input and output. Its flags apply to each tool call, --max-cost too.)";

Action declare_mcp(Flags& flags, Options& options) {
  declare_judging(flags, options);
  declare_model(flags, options);
  return serve_mcp;
}

}  // namespace

const Command mcp_command{"mcp", "Serve the harness to a coding agent", mcp_examples, declare_mcp};

}  // namespace warpsmith::cli
