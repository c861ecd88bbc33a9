#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/base/json_fwd.hpp"

namespace warpsmith::mcp {

struct Parameter {
  enum class Kind { text, texts, count, seconds, flag, sizes };

  const char* name;
  Kind kind;
  const char* flag;  ///< The command's; empty for an argument, and null for one that the command does not get.
  const char* description;
  bool is_required = false;
};

/// A tool has no parameter that names a model, a program or an address, raises a cost limit, or runs code outside the
/// sandbox. Those are for the user, who starts the server.
struct Tool {
  std::string name;
  const char* description;
  std::vector<Parameter> parameters;
  double wait_seconds;  ///< Unless the call says otherwise.
  bool is_read_only = false;
  bool judges = true;
  bool may_call_model = false;

  /// As `tools/list` gives it.
  [[nodiscard]] Json description_for_clients() const;

  /// Without those that are null, and with other spellings put right. Throws InputError.
  [[nodiscard]] Json checked(const Json& arguments) const;

  /// For checked arguments. `defaults` are flags that those override.
  [[nodiscard]] std::vector<std::string> command_line(const Json& arguments,
                                                      const std::vector<std::string>& defaults) const;
};

[[nodiscard]] std::span<const Tool> tools();

}  // namespace warpsmith::mcp
