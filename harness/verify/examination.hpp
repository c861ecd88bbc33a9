#pragma once

#include <set>

#include "harness/launch/stream_rules.hpp"
#include "harness/verify/cases/call_record.hpp"
#include "harness/verify/checks/remembered_results.hpp"
#include "harness/verify/oracle/grader.hpp"
#include "harness/verify/preparation.hpp"
#include "harness/verify/subject.hpp"
#include "harness/verify/tile_leeway.hpp"

namespace warpsmith {

class CallOverlap;
class ReadCounts;

struct CaseOutcome {
  Case test;  ///< As run: its values are milder than asked for if the baseline overflows on those.
  LaunchPlan plan;
  std::vector<emulator::LaunchCounters> counts;
  std::optional<LaunchPlan> prepare_plan;  ///< If the task's `prepare` ran.
  std::vector<emulator::LaunchCounters> prepare_counts;
};

/// One candidate on one device. It stays loaded from case to case, so that a remembered answer fails.
class Examination {
 public:
  Examination(Subject subject, Device& device);
  Examination(const Examination&) = delete;
  Examination& operator=(const Examination&) = delete;
  ~Examination();

  /// Each throws FailedCalls, after which no more can run. Only the emulator can count `reads`.
  CaseOutcome run_case(const Case& test, ReadCounts* reads = nullptr);
  void run(const Call& call);

  /// Only the emulator can `count`.
  [[nodiscard]] CaseOutcome run_workload(const Case& test, bool count);

  /// Judges what a timed run on the GPU wrote. Throws a `wrong_result`.
  void check_timed(const Case& test, const Outputs& outputs);

  /// One call of the launcher, which nothing judges. The next case runs the task's `prepare` again.
  [[nodiscard]] LaunchPlan call(const CallArguments& arguments);

  [[nodiscard]] const Subject& subject() const { return subject_; }
  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] Grader& grader() { return grader_; }
  [[nodiscard]] bool is_emulated() const { return &device_ == bench_.emulator.get(); }

  /// The names of the kernels that the cases so far have launched.
  [[nodiscard]] const std::set<std::string>& kernels_run() const { return kernels_run_; }

  [[nodiscard]] const std::vector<Call>& calls() const { return calls_; }
  [[nodiscard]] bool has_run(const Axes& axes) const;

  /// Whether the file is known to compute so much padding at this shape that running it whole would take minutes.
  [[nodiscard]] bool is_too_padded(const Axes& axes);

 private:
  struct Manner {
    bool is_large = false;  ///< Its tensors stay on the GPU.
    bool count = false;
    bool reuses_tensors = false;
    bool is_idle = false;
    decltype(Call::exchanged) exchanged;
    ReadCounts* reads = nullptr;
  };

  CaseOutcome run(const Case& test, Manner manner);
  [[nodiscard]] std::optional<CaseOutcome> attempt_with_leeway(const Case& test, Manner manner);
  [[nodiscard]] std::optional<CaseOutcome> attempt(const Case& test, Manner manner);
  [[nodiscard]] CaseOutcome call_checked(const Case& test, Manner manner, Workspace& workspace, Processor& processor);
  [[nodiscard]] emulator::Settings settings_for(const Case& test, Manner manner, const CallArguments& arguments);
  [[nodiscard]] std::vector<Extent> lent_buffers(const Case& test, Manner manner);
  [[nodiscard]] LaunchPlan call_launcher(const CallArguments& arguments);
  void check_unless_in_baseline(const std::optional<Finding>& finding, bool& is_excused);
  void check_remembered(const Case& test, const std::vector<emulator::LaunchCounters>& counts);
  void check_conduct(const CaseOutcome& outcome, Oracle& oracle);

  Subject subject_;
  Bench& bench_;
  Evaluation& evaluation_;
  Device& device_;
  std::optional<LoadedProgram> loaded_;
  Grader grader_;
  StreamRules stream_rules_;
  std::optional<Workspace> tensors_;  ///< Of the last call that had its own.
  std::optional<Workspace> spare_;    ///< For a tensor that moves.
  Preparation preparation_;
  RememberedResults remembered_;
  std::optional<Finding> early_read_;  ///< By the last call. See EarlyStart.
  bool may_read_early_ = false;
  std::unique_ptr<CallOverlap> overlap_;
  bool may_overlap_ = false;
  std::optional<TileLeeway> leeway_;  ///< Once a call has run out of instructions.
  bool has_run_out_ = false;          ///< The last call did.
  std::vector<Call> calls_;
  std::set<std::string> kernels_run_;
  std::string printed_;  ///< By the last call.
};

}  // namespace warpsmith
