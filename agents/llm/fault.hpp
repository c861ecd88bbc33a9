#pragma once

#include <string>
#include <string_view>

namespace warpsmith::llm {

enum class FaultKind {
  no_money,
  refusal,
  bad_key,
  not_found,  ///< The model or the URL.
  too_long,
  rate_limit,
  transient,  ///< Overload, a server error, a stream that dropped or stalled.
  unreachable,
  bad_certificate,
  too_large,  ///< The reply is past a limit of ours.
  rejected,   ///< Anything else that would only fail again.
};

/// Why an attempt gave no reply.
struct Fault {
  FaultKind kind;
  std::string message;  ///< As the server wrote it: it may be long, and may quote the key.
};

/// Classifies an error by its body first and its HTTP status second. `status` is 200 for one inside a stream.
/// Throws Document::TooComplex.
[[nodiscard]] Fault read_fault(int status, std::string_view body, bool has_retry_after = false);

}  // namespace warpsmith::llm
