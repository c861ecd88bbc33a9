#pragma once

#include <functional>
#include <stop_token>
#include <vector>

#include "src/cli/console.hpp"
#include "src/cli/options.hpp"

namespace warpsmith::cli {

enum class Exit { done = 0, failed = 1, bad_input = 2, cannot_judge = 3, interrupted = 130 };

/// Thrown where a stop request leaves nothing to return.
struct Interrupted : std::exception {};

struct Invocation {
  const Options& options;
  Console& console;
  std::stop_token interrupt;
};

using Action = std::function<Exit(const Invocation&)>;

struct Command {
  const char* name;
  const char* summary;
  const char* examples;

  /// Declares the command's flags, and returns what runs it. A flag that no other command has may fill a variable
  /// that the action owns.
  Action (*declare)(Flags&, Options&);
};

extern const Command optimize_command;
extern const Command verify_command;
extern const Command profile_command;
extern const Command compare_command;
extern const Command resume_command;
extern const Command campaign_command;
extern const Command score_command;
extern const Command retime_command;
extern const Command replay_command;
extern const Command import_command;
extern const Command export_command;
extern const Command init_command;
extern const Command runs_command;
extern const Command report_command;
extern const Command kb_command;
extern const Command mcp_command;
extern const Command env_command;
extern const Command worker_command;
extern const Command doctor_command;

/// In the order of the help.
inline const std::vector<const Command*> commands{
    &optimize_command,  //
    &verify_command,    //
    &profile_command,   //
    &compare_command,   //
    &score_command,     //
    &init_command,      //
    &resume_command,    //
    &campaign_command,  //
    &retime_command,    //
    &replay_command,    //
    &import_command,    //
    &export_command,    //
    &runs_command,      //
    &report_command,    //
    &kb_command,        //
    &mcp_command,       //
    &env_command,       //
    &worker_command,    //
    &doctor_command,
};

}  // namespace warpsmith::cli
