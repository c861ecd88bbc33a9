#pragma once

#include "harness/infer/reading/source_view.hpp"

namespace warpsmith::infer {

/// A file in which a function's body stands in the place of its first call, so that a launch can be lifted with the
/// statements by which the caller works out the arguments.
struct InlinedCaller {
  std::unique_ptr<SourceView> view;
  const Function* host = nullptr;
  const CallSite* launch = nullptr;
};

/// Empty unless the caller works out two of the function's whole numbers from one variable, as with a size and a grid.
[[nodiscard]] std::optional<InlinedCaller> inline_into_caller(const Function& host, const CallSite& launch,
                                                              const SourceView& view);

}  // namespace warpsmith::infer
