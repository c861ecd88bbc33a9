#include "agents/search/replay.hpp"

#include <fmt/core.h>

#include "agents/text_template.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith::agents {
namespace {

class Replay {
 public:
  Replay(const Recording& recording, Ledger& ledger, std::stop_token stop)
      : recording_(recording), ledger_(ledger), stop_(std::move(stop)) {}

  void run(PlanBook& book, Team& team) {
    for (const PlanRecord& recorded : recording_.plans()) {
      if (stop_.stop_requested() || !ledger_.journal().claim_proposal()) return;
      const std::optional<int> parent = number_of(recorded.parent);
      Step step{book.open(parent.value_or(0), recorded.mate ? number_of(*recorded.mate) : std::nullopt)};
      // Its words came with an earlier plan's, or there were none.
      if (!recording_.has_reply_to({.role = "planner", .plan_number = recorded.number})) {
        step.record.technique = recorded.technique.empty() ? "none" : recorded.technique;
        step.record.text = recorded.text;
      }
      team.carry_out(step, stop_);
    }
    for (const auto& [candidate, verdict] : recording_.files()) {
      if (!verdict.empty()) compare(candidate.number, verdict);
    }
  }

 private:
  /// The recorded candidate's number in this run. One that no reply holds is made here, when it is first needed.
  [[nodiscard]] std::optional<int> number_of(int recorded_number) {
    const Candidate& recorded = recording_.files().at(recorded_number).candidate;
    if (recorded_number == 0) return 0;
    if (const auto known = ledger_.number_with(ledger_.slice_of(recorded.source))) return known;
    const bool is_in_a_reply = recorded.origin == Origin::coder || recorded.origin == Origin::repair;
    const std::optional<int> parent = is_in_a_reply ? std::nullopt : number_of(recorded.parent.value_or(0));
    if (!parent) return std::nullopt;
    // Screened as a model's file would be, since a recording may be someone else's.
    const auto version = ledger_.judge_draft({.parent = parent,
                                              .origin = recorded.origin,
                                              .change = recorded.change,
                                              .source = recorded.source,
                                              .knob_changes = recorded.knob_changes},
                                             stop_);
    return version ? std::optional(version->number) : std::nullopt;
  }

  void compare(int recorded_number, const std::string& verdict) {
    const std::optional<int> number = number_of(recorded_number);
    if (stop_.stop_requested()) return;
    const Version now = number ? ledger_.version(*number) : Version();
    if (now.state == CandidateState::repeated || (now.evaluation && name_of(now.evaluation->verdict()) == verdict))
      return;
    ledger_.journal().warn(fmt::format("The replay departs from the recording, whose #{} was {}: now it is {}.",
                                       recorded_number, verdict, number ? describe_outcome(now) : "not made"));
  }

  const Recording& recording_;
  Ledger& ledger_;
  std::stop_token stop_;
};

}  // namespace

void check_recording(const Recording& recording, const Task& task) {
  const auto code_of = [](std::string_view source) { return without_layout(tokenize(valid_utf8(plain_text(source)))); };
  if (!task.has_kernel || code_of(recording.files().front().candidate.source) == code_of(task.baseline.text)) return;
  throw InputError(
      fmt::format("the recording began from other code than {}\nhelp: put back the file that it was made with",
                  task.baseline.path.string()));
}

void replay(const Recording& recording, Ledger& ledger, PlanBook& book, Team& team, const std::stop_token& stop) {
  Replay(recording, ledger, stop).run(book, team);
}

}  // namespace warpsmith::agents
