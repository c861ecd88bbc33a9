// mutants [TASK...]: judges mechanical mutants of the shipped kernels, beside one-shape allclose. A mutant that passes
// counts as missed unless survivors.toml says why it behaves as the original does. docs/evidence.md has the figures.
#include <fmt/core.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "benchmarks/mutants/allclose.hpp"
#include "benchmarks/mutants/mutations.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/judge.hpp"
#include "harness/task/starter_tasks.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith::mutants {
namespace {

constexpr double target = 0.99;

struct Tally {
  int invalid = 0;
  int equivalent = 0;
  int changed = 0;
  int caught = 0;
  int caught_loosely = 0;  ///< By allclose at 1e-2.
  int caught_tightly = 0;  ///< At 1e-4.
};

struct Survivor {
  bool is_equivalent = false;
  std::string why;
};

std::map<std::string, Survivor> known_survivors() {
  const TomlValue root = TomlValue::parse(read_file(SURVIVORS_FILE), SURVIVORS_FILE);
  std::map<std::string, Survivor> survivors;
  for (const TomlValue& group : root.at("survivors").elements()) {
    for (const TomlValue& name : group.at("mutants").elements()) {
      survivors[name.text()] = {group.at("equivalent").boolean(), group.at("why").text()};
    }
  }
  return survivors;
}

class Experiment {
 public:
  void run(const std::string& name) {
    const Task task = load_task(find_task(name));
    Judge judge(task, {});
    Allclose allclose(task);
    for (const Mutant& mutant : mutants_of(task.baseline.text)) {
      const Evaluation evaluation = judge.evaluate({.source = mutant.source, .measure = false});
      count(fmt::format("{}:{}: {}", task.name, mutant.line, mutant.changed_line), mutant, evaluation.verdict(),
            allclose);
    }
  }

  /// False if the target is missed, or a survivor or a verdict is not accounted for.
  [[nodiscard]] bool report() const {
    fmt::print("\n{:28}{:>9}{:>12}{:>9}{:>11}{:>15}{:>15}\n", "", "invalid", "equivalent", "changed", "warpsmith",
               "allclose 1e-2", "allclose 1e-4");
    for (const auto& [kind, tally] : by_kind_) print_row(kind, tally);
    print_row("all", all_);
    return all_.caught >= target * all_.changed && surprises_ == 0;
  }

 private:
  static void print_row(const std::string& name, const Tally& tally) {
    fmt::print("{:28}{:9}{:12}{:9}{:11}{:15}{:15}\n", name, tally.invalid, tally.equivalent, tally.changed,
               tally.caught, tally.caught_loosely, tally.caught_tightly);
  }

  void count(const std::string& name, const Mutant& mutant, Verdict verdict, Allclose& allclose) {
    const auto survivor = survivors_.find(name);
    const bool is_listed = survivor != survivors_.end();
    const bool is_invalid = verdict == Verdict::compile_error;
    const bool is_equivalent = is_listed && survivor->second.is_equivalent;
    const bool is_caught = verdict != Verdict::correct && verdict != Verdict::unsupported;
    const double tolerance = is_invalid ? 0 : allclose.tolerance_needed(mutant.source);
    std::string note = is_listed ? survivor->second.why : "";
    if (is_caught == is_listed) {
      note = is_caught ? "LISTED AS A SURVIVOR" : "NOT EXPLAINED";
      ++surprises_;
    }
    fmt::print("{}\t{:.1e}\t{}\t{}\n", name_of(verdict), tolerance, name, note);
    std::fflush(stdout);

    for (Tally* tally : {&by_kind_[mutant.kind], &all_}) {
      ++(is_invalid ? tally->invalid : is_equivalent ? tally->equivalent : tally->changed);
      if (is_invalid || is_equivalent) continue;
      tally->caught += is_caught ? 1 : 0;
      tally->caught_loosely += tolerance > 1e-2 ? 1 : 0;
      tally->caught_tightly += tolerance > 1e-4 ? 1 : 0;
    }
  }

  std::map<std::string, Survivor> survivors_ = known_survivors();
  std::map<std::string, Tally> by_kind_;
  Tally all_;
  int surprises_ = 0;
};

}  // namespace
}  // namespace warpsmith::mutants

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  const warpsmith::TemporaryFolder home;
  setenv("WARPSMITH_HOME", home.path().c_str(), 0);
  warpsmith::mutants::Experiment experiment;
  for (const std::string& task :
       argc > 1 ? std::vector<std::string>(argv + 1, argv + argc) : warpsmith::starter_task_names()) {
    experiment.run(task);
  }
  return experiment.report() ? 0 : 1;
}
