#include "harness/launch/stream_rules.hpp"

#include "harness/base/text.hpp"

namespace warpsmith {

StreamRules::StreamRules(std::string_view call) {
  // A launcher cannot stray from a stream that it is not given.
  if (!contains(call, "stream")) allowed_.astray.emplace();
}

void StreamRules::check(const StreamConduct& candidate, const std::function<StreamConduct()>& baseline) {
  for (const auto fault : {&StreamConduct::unjoined, &StreamConduct::premature, &StreamConduct::astray}) {
    if (!(candidate.*fault) || allowed_.*fault) continue;
    allowed_.*fault = baseline().*fault;
    const Finding& finding = *(candidate.*fault);
    if (!(allowed_.*fault)) throw Rejection(finding.verdict, finding.message, finding.line);
  }
}

}  // namespace warpsmith
