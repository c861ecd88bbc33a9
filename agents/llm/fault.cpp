#include "agents/llm/fault.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "agents/llm/document.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

struct Rule {
  FaultKind kind;
  std::vector<int> statuses;
  std::vector<std::string_view> labels;   ///< Sought in the error's type and codes.
  std::vector<std::string_view> phrases;  ///< Sought in its message.
};

/// The first match by body wins, and failing that the first by status. The order matters: an empty account and a prompt
/// that is too large can both come as 429.
const std::vector<Rule>& rules() {
  static const std::vector<Rule> table{
      {FaultKind::no_money,
       {402},
       {"insufficient_quota", "credit_balance_exhausted", "_spend_limit_", "usage_limit_exceeded", "billing_error"},
       {"credit balance is too low", "reached your specified"}},
      {FaultKind::refusal, {}, {"bio_policy", "cyber_policy", "_policy_violation", "refusal", "content_filter"}, {}},
      {FaultKind::bad_key,
       {401, 403},
       {"authentication_error", "permission_error", "invalid_api_key"},
       {"valid api key"}},
      {FaultKind::not_found,
       {404},
       {"model_not_found", "not_found_error"},
       {"not a valid model id", "model not exist"}},
      {FaultKind::too_long,
       {413},
       {"context_length_exceeded", "exceed_context_size_error", "request_too_large"},
       {"exceeds the context window", "request too large", "prompt is too long", "maximum context length",
        "input token count", "context size has been exceeded"}},
      {FaultKind::rate_limit, {429}, {"rate_limit", "slow_down"}, {}},
      {FaultKind::transient, {408, 409}, {"overloaded", "server_error", "timeout_error"}, {}},
  };
  return table;
}

struct ErrorBody {
  std::string labels;
  std::string message;
  int status = 0;  ///< Some servers give one as the code.
};

ErrorBody read_body(std::string_view body) {
  const std::optional<Document> json = Document::parse(body);
  if (!json) return {.message = std::string(trim(body))};
  const std::string top = json->has("0") ? "0/" : "";
  const std::string error = json->has(top + "error") ? top + "error/" : top;

  std::vector<std::string> labels;
  for (const char* field : {"type", "code", "details/error_code", "metadata/error_type"}) {
    if (std::string label = json->text(error + field); !label.empty()) labels.push_back(std::move(label));
  }
  ErrorBody read{join(labels, ", "), json->text(error + "message")};
  if (read.message.empty()) read.message = json->text(top + "error");
  // Written anew, since a key would not be recognised in the server's own escapes.
  if (read.message.empty()) read.message = json->serialized();
  if (const auto code = json->count(error + "code"); code >= 400 && code < 600) read.status = static_cast<int>(*code);
  return read;
}

FaultKind classify(int status, const ErrorBody& error) {
  const auto holds_any = [](const std::string& text, const std::vector<std::string_view>& parts) {
    return std::ranges::any_of(parts, [lower = lower_case(text)](auto part) { return contains(lower, part); });
  };
  for (const Rule& rule : rules()) {
    if (holds_any(error.labels, rule.labels) || holds_any(error.message, rule.phrases)) return rule.kind;
  }
  for (const Rule& rule : rules()) {
    if (std::ranges::count(rule.statuses, status) > 0) return rule.kind;
  }
  const bool broke_in_stream = status < 300 && !contains(error.labels, "invalid_");
  return status >= 500 || broke_in_stream ? FaultKind::transient : FaultKind::rejected;
}

}  // namespace

Fault read_fault(int status, std::string_view body, bool has_retry_after) {
  const ErrorBody error = read_body(body);
  const bool is_under_success = status < 300;
  int meant = is_under_success && error.status != 0 ? error.status : status;
  // OpenRouter's way of saying that calls in flight have reserved the credit.
  if (meant == 402 && has_retry_after) meant = 429;

  std::vector<std::string> parts;
  if (!is_under_success) parts.push_back(fmt::format("HTTP {}", status));
  if (!error.labels.empty()) parts.push_back(error.labels);
  if (!error.message.empty()) parts.push_back(error.message);
  return {classify(meant, error), join(parts, ": ")};
}

}  // namespace warpsmith::llm
