#pragma once

#include <stop_token>

#include "src/cli/console.hpp"
#include "src/cli/options.hpp"

namespace warpsmith::cli {

enum class Exit { done = 0, failed = 1, bad_input = 2, cannot_judge = 3, interrupted = 130 };

struct Invocation {
  const Options& options;
  Console& console;
  std::stop_token interrupt;
};

Exit optimize(const Invocation& invocation);
Exit verify(const Invocation& invocation);
Exit profile(const Invocation& invocation);
Exit compare(const Invocation& invocation);
Exit retime(const Invocation& invocation);
Exit replay(const Invocation& invocation);
Exit runs(const Invocation& invocation);
Exit doctor(const Invocation& invocation);

}  // namespace warpsmith::cli
