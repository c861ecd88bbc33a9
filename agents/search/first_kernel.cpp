#include "agents/search/first_kernel.hpp"

#include <fmt/core.h>

#include "agents/roles/replies.hpp"
#include "agents/search/ledger.hpp"

namespace warpsmith::agents {
namespace {

class FirstKernelWriter {
 public:
  FirstKernelWriter(Journal& journal, ModelLine& line, const Evaluation& blank)
      : journal_(journal),
        task_(journal.request().task),
        line_(line),
        device_(blank.device),
        prompts_(task_, blank.device, {}, journal.request().settings.hints),
        reader_(task_.call),
        nothing_("", task_.code()),
        screen_(task_, device_.architecture, nothing_) {}

  [[nodiscard]] FirstKernel write(const std::stop_token& stop) {
    line_.reuse(journal_.request().knowledge.answered_calls(journal_.run(), 0));
    while (!result_.is_correct() && journal_.claim_proposal()) {
      const std::optional<llm::Reply> reply = line_.ask(prompts_.first_kernel(task_, attempt_), 0, stop);
      if (!reply) break;
      ++result_.counts.proposals;
      journal_.update([](SearchProgress& now) { ++now.proposals; });
      take(*reply, stop);
    }
    return std::move(result_);
  }

 private:
  void take(const llm::Reply& reply, const std::stop_token& stop) {
    const std::string shown = attempt_.broken ? attempt_.broken->text : "";
    const auto [file, complaint] = reader_.offer_in(reply.text, shown, reply.outcome == llm::Outcome::truncated);
    attempt_.complaint = complaint;
    if (!file) {
      ++result_.counts.unusable;
    } else if (*file == shown) {
      ++result_.counts.repeated;
      attempt_.complaint = "it was the file that had been rejected";
    } else if (std::optional<Version> draft = judged(*file, stop)) {
      count(draft->evaluation.value_or(Evaluation()));
      result_.last = attempt_.broken = std::move(draft);
    } else {
      ++result_.counts.pending;
    }
  }

  [[nodiscard]] std::optional<Version> judged(const std::string& file, const std::stop_token& stop) {
    const auto [text, fault] = screen_.pass(file);
    Job job = search_job(journal_.request(), text);
    job.measure = false;
    job.check_task = !task_.reference;
    journal_.announce("judging the first kernel");
    std::optional<Evaluation> evaluation =
        fault ? Evaluation{.finding = fault, .device = device_} : journal_.request().evaluator.evaluate(job, stop);
    if (!evaluation) return std::nullopt;
    // With no reference the file is its own truth, so it is the file that is trivial, and not the task.
    if (!evaluation->weakness.empty()) {
      evaluation->finding = {Verdict::wrong_result, "its outputs are a constant, or a copy of an input"};
    }
    return Version{
        Candidate{.state = CandidateState::judged, .change = "first kernel", .source = text, .evaluation = evaluation},
        text};
  }

  void count(const Evaluation& evaluation) {
    CandidateCounts& counts = result_.counts;
    const bool is_unsupported = evaluation.verdict() == Verdict::unsupported;
    ++(!evaluation.finding ? counts.timed : is_unsupported ? counts.unsupported : counts.rejected);
    journal_.tell([&](SearchListener& listener) { listener.drafted(counts.proposals, evaluation); });
  }

  Journal& journal_;
  const Task& task_;
  ModelLine& line_;
  DeviceName device_;
  PromptWriter prompts_;
  ReplyReader reader_;
  Slice nothing_;
  Screen screen_;
  Attempt attempt_;
  FirstKernel result_;
};

}  // namespace

FirstKernel write_first_kernel(Journal& journal, ModelLine& line, const Evaluation& blank,
                               const std::stop_token& stop) {
  return FirstKernelWriter(journal, line, blank).write(stop);
}

std::string grounds_of_first_kernel(const Task& task) {
  if (task.reference) {
    return fmt::format("A model wrote the first kernel, and speed-ups are over that. Results are checked against {}.",
                       task.reference->path.filename().string());
  }
  return "A model wrote the first kernel from the description alone, and every result is checked against that kernel. "
         "Nothing has checked that it computes what you meant: read it, or give the task a reference.";
}

}  // namespace warpsmith::agents
