#pragma once

#include <stop_token>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/base/files.hpp"
#include "harness/base/json_fwd.hpp"
#include "harness/base/launch_shape.hpp"

namespace warpsmith {

/// The Python code that the user named is at fault, or has ended or stalled its process.
class PythonFault : public InputError {
 public:
  explicit PythonFault(const std::string& message, int at_line = 0) : InputError(message), line(at_line) {}

  int line;  ///< In that code; 0 if there is none.
};

/// For a request: the path, or its bytes if it is not UTF-8, which is all that JSON holds.
[[nodiscard]] Json path_for_python(const Path& path);

/// Asks the package in python/. One process serves all calls, in turn: it starts with the first, has no keys in its
/// environment, and is replaced if it dies. `blobs` go with the request and are replaced by the reply's.
/// Throws PythonFault, or EnvironmentError if there is no Python or no PyTorch, and after a stop request.
[[nodiscard]] Json ask_python(const Json& request, std::vector<Bytes>& blobs, const std::stop_token& stop = {});
[[nodiscard]] Json ask_python(const Json& request, const std::stop_token& stop = {});

}  // namespace warpsmith
