// How long the knowledge base takes to advise one plan when it holds 100,000 candidates' trials.
// docs/knowledge-base.md has the results.
//
// The trials are made up, on code cut from the playbook's examples. Every candidate leaves one, and a third of them are
// under names that no playbook knows, which is what makes many lessons. Times are CPU time, with the file in the page
// cache. It exits with 1 if the target is missed.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"
#include "knowledge_base/diff.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "knowledge_base/sketch.hpp"
#include "knowledge_base/steering.hpp"

namespace warpsmith {
namespace {

constexpr double target_ms = 50;
constexpr int kernels = 2000;
constexpr int questions = 100;
constexpr int trials_per_merge = 1000;

double cpu_ms() { return 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

class Inventor {
 public:
  explicit Inventor(const Playbook& playbook) : playbook_(playbook) {
    for (int i = 0; i < kernels; ++i) sketches_.push_back(sketch_of_code(example() + example() + example()));
  }

  /// One team's: one GPU and one basis, so that neither narrows the search.
  Situation situation() {
    static const std::vector<std::string> dtypes{"f32", "f32", "f16", "bf16"};
    static const std::vector<std::string> bounds{"memory", "memory", "compute", "latency"};
    static const std::vector<std::string> signs{"uncoalesced", "bank_conflicts", "spills", "barriers", "small_grid"};
    return {"sm_90a",   random_.pick(playbook_.operators()).name,   random_.pick(dtypes),   random_.pick(bounds),
            "modelled", {random_.pick(signs), random_.pick(signs)}, random_.pick(sketches_)};
  }

  Trial trial(int number) {
    const bool is_known = random_.below(3) > 0;
    const std::optional gain = random_.below(4) > 0 ? std::optional(std::exp(0.3 * random_.bell())) : std::nullopt;
    return {.situation = situation(),
            .technique = is_known ? random_.pick(playbook_.techniques()).name : fmt::format("idea {}", number),
            .run = fmt::format("task-{}", number / 50),
            .candidate = number % 50,
            .won = gain > 1.2,
            .gain = gain,
            .diff = unified_diff("", example() + example() + example()),
            .id = content_hash({std::to_string(number)}),
            .made_at = "2026-01-01T00:00:00.000Z"};
  }

 private:
  std::string example() { return random_.pick(playbook_.techniques()).example; }

  const Playbook& playbook_;
  Random random_{1};
  std::vector<std::string> sketches_;
};

/// Prints the median and the worst, and returns the worst.
double report(const char* name, const std::function<void()>& work) {
  std::vector<double> times;
  for (int i = 0; i < questions; ++i) {
    const double start = cpu_ms();
    work();
    times.push_back(cpu_ms() - start);
  }
  fmt::print("{:<28} median {:5.1f} ms, worst {:5.1f} ms\n", name, median(times), std::ranges::max(times));
  return std::ranges::max(times);
}

void fill(KnowledgeBase& knowledge, Inventor& inventor, int candidates) {
  const double start = cpu_ms();
  for (int number = 0; number < candidates;) {
    Experience experience;
    while (std::ssize(experience.trials) < trials_per_merge) experience.trials.push_back(inventor.trial(number++));
    knowledge.merge(experience);
  }
  fmt::print("Filled in {:.0f} s\n", (cpu_ms() - start) / 1e3);
}

int measure(int candidates, const Path& file) {
  const bool is_new = !std::filesystem::exists(file);
  KnowledgeBase knowledge(file);
  Inventor inventor(knowledge.playbook());
  if (is_new) fill(knowledge, inventor, candidates);
  fmt::print("{} trials in {} lessons, {} MB\n", knowledge.trials({}).size(), knowledge.lessons({}, -1).size(),
             std::filesystem::file_size(file) >> 20U);

  const RunId run = knowledge.start_run({.task_name = "new"});
  const auto recall = [&](const Situation& situation) {
    if (knowledge.recall(run, LessonKind::speed, situation, 6).size() != 6) throw std::logic_error("too few lessons");
  };
  report("recall", [&] { recall(inventor.situation()); });
  const double worst = report("recall and rank techniques", [&] {
    const Situation situation = inventor.situation();
    recall(situation);
    (void)rank_techniques(knowledge.playbook(), {"sm_90a"}, knowledge.technique_records(run, situation), 1);
  });
  int number = candidates;
  report("add a trial", [&] {
    Trial trial = inventor.trial(++number);
    trial.run = run;
    trial.candidate = number;
    knowledge.add_trial(trial);
  });
  return worst < target_ms ? 0 : 1;
}

}  // namespace
}  // namespace warpsmith

/// recall_speed [CANDIDATES [FILE]]: FILE is filled if it is new, and kept.
int main(int argc, char** argv) {
  const warpsmith::TemporaryFolder folder;
  return warpsmith::measure(argc > 1 ? std::stoi(argv[1]) : 100'000, argc > 2 ? argv[2] : folder.path() / "kb.sqlite");
}
