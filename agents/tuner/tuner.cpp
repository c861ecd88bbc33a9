#include "agents/tuner/tuner.hpp"

#include <algorithm>
#include <cmath>

#include "agents/tuner/listed_space.hpp"
#include "agents/tuner/move_space.hpp"
#include "agents/tuner/optimiser.hpp"

namespace warpsmith::agents {
namespace {

constexpr double least_change = 1.002;  // A smaller ratio between two points is a tie.
constexpr std::size_t shortlisted = 3;  // How many moves are modelled for each that is tried.

/// Returns how many the prior had a time for.
template <class TextOf>
std::size_t forecast_all(Optimiser& optimiser, const Tuner::Prior& prior, std::span<const std::size_t> points,
                         const TextOf& text_of) {
  std::vector<std::string> texts(points.size());
  std::ranges::transform(points, texts.begin(), text_of);
  const std::vector<std::optional<double>> times = prior(texts);
  std::size_t known = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!times[i]) continue;
    optimiser.forecast(points[i], *times[i]);
    ++known;
  }
  return known;
}

class KnobTuner : public Tuner {
 public:
  KnobTuner(Knobs knobs, const Candidate& start, std::uint64_t seed)
      : space_(std::move(knobs), seed), optimiser_(space_, seed) {
    correct_[0] = {start.number, start.speedup().value_or(Speedup{}).ratio,
                   start.evaluation ? start.evaluation->code_hash : ""};
    optimiser_.report(0, -correct_[0].speedup);
  }

  std::optional<Proposal> propose(const Prior& prior) override {
    if (prior && can_be_modelled_) consult(prior);
    const std::optional<Optimiser::Choice> choice = optimiser_.choose();
    if (!choice) return std::nullopt;
    const std::size_t from = choice->from.value();
    const std::size_t to = choice->number;
    space_.record(from, to, MoveSpace::Result::awaited);
    const std::vector<KnobChange> changes = space_.changes(from, to);
    return Proposal{space_.source_at(to),
                    describe(changes),
                    space_.technique(from, to),
                    correct_.at(from).candidate,
                    to,
                    from,
                    changes};
  }

  [[nodiscard]] bool may_look_ahead() const override { return optimiser_.may_look_ahead(); }

  void report(const Proposal& proposal, const Candidate& judged) override {
    const Correct& parent = correct_.at(proposal.from);
    const MoveSpace::Result result = result_of(judged, parent);
    const std::optional<Speedup> speedup = judged.speedup();
    // The optimiser goes by order, which would make a gain of noise. A failed move says nothing of the knobs' others.
    const bool has_changed = result == MoveSpace::Result::won || result == MoveSpace::Result::lost;
    const double ratio = has_changed ? speedup->ratio : parent.speedup;
    const bool has_failed = result == MoveSpace::Result::refused || result == MoveSpace::Result::wrong;
    space_.record(proposal.from, proposal.point, result, ratio / correct_.at(0).speedup);
    optimiser_.report(proposal.point, has_failed || result == MoveSpace::Result::no_effect ? NAN : -ratio);
    if (speedup) correct_[proposal.point] = {judged.number, ratio, judged.evaluation->code_hash};
  }

  [[nodiscard]] std::set<std::string> fixed_names() const override { return space_.fixed_names(); }

 private:
  struct Correct {
    int candidate;
    double speedup;
    std::string code_hash;
  };

  static MoveSpace::Result result_of(const Candidate& judged, const Correct& parent) {
    using enum MoveSpace::Result;
    if (!judged.evaluation) return no_effect;
    const Evaluation& evaluation = *judged.evaluation;
    const std::optional<Speedup> speedup = judged.speedup();
    if (!speedup) {
      // A limit of the device or a static_assert refuses one value. The other verdicts say that the knob means
      // something.
      const Verdict verdict = evaluation.verdict();
      const bool is_limit = verdict == Verdict::compile_error || verdict == Verdict::launch_error ||
                            verdict == Verdict::timeout || verdict == Verdict::unsupported;
      return is_limit ? refused : wrong;
    }
    if (!parent.code_hash.empty() && evaluation.code_hash == parent.code_hash) return no_effect;
    // A modelled time has no noise, and a search climbs through steps that are too small to report.
    const bool is_measured = basis_of(evaluation) == "measured";
    if ((is_measured ? speedup->low : speedup->ratio) > parent.speedup * least_change) return won;
    return (is_measured ? speedup->high : speedup->ratio) * least_change < parent.speedup ? lost : tied;
  }

  void consult(const Prior& prior) {
    std::vector<std::size_t> points;
    for (const Optimiser::Choice& choice : optimiser_.shortlist(shortlisted)) {
      for (const std::size_t point : {choice.from.value(), choice.number}) {
        if (modelled_.insert(point).second) points.push_back(point);
      }
    }
    if (points.empty()) return;
    const std::size_t known =
        forecast_all(optimiser_, prior, points, [&](std::size_t at) { return space_.source_at(at); });
    can_be_modelled_ = known > 0 || modelled_.size() > points.size();
  }

  MoveSpace space_;
  Optimiser optimiser_;
  std::map<std::size_t, Correct> correct_;  ///< By point.
  std::set<std::size_t> modelled_;
  bool can_be_modelled_ = true;
};

class ListTuner : public Tuner {
 public:
  ListTuner(std::string text, std::span<const std::string> flags, std::span<const Configuration> listed,
            std::size_t most_modelled, std::uint64_t seed)
      : text_(std::move(text)),
        flags_(flags.begin(), flags.end()),
        listed_(listed),
        space_(listed),
        optimiser_(space_, seed) {
    Random random(~seed);
    to_model_ = space_.sample(most_modelled, random);
  }

  std::optional<Proposal> propose(const Prior& prior) override {
    const auto text_of = [&](std::size_t row) { return configured(text_, listed_[row], flags_); };
    if (prior && !to_model_.empty()) forecast_all(optimiser_, prior, std::exchange(to_model_, {}), text_of);
    const std::optional<Optimiser::Choice> choice = optimiser_.choose();
    if (!choice) return std::nullopt;
    const std::string change = configuration_text(listed_[choice->number]);
    return Proposal{text_of(choice->number), change, "set " + change, 0, choice->number};
  }

  [[nodiscard]] bool may_look_ahead() const override { return optimiser_.may_look_ahead(); }

  void report(const Proposal& proposal, const Candidate& judged) override {
    const std::optional<Speedup> speedup = judged.speedup();
    const double unjudged = proposal.text == text_ ? -1 : NAN;
    optimiser_.report(proposal.point, speedup ? -speedup->ratio : (judged.evaluation ? HUGE_VAL : unjudged));
  }

 private:
  std::string text_;
  std::vector<std::string> flags_;
  std::span<const Configuration> listed_;
  ListedSpace space_;
  Optimiser optimiser_;
  std::vector<std::size_t> to_model_;
};

}  // namespace

std::unique_ptr<Tuner> make_knob_tuner(const std::string& text, const Candidate& start, const KnobContext& context,
                                       std::uint64_t seed) {
  return std::make_unique<KnobTuner>(find_knobs(text, context), start, seed);
}

std::unique_ptr<Tuner> make_list_tuner(const std::string& baseline, std::span<const std::string> compile_flags,
                                       std::span<const Configuration> listed, std::size_t most_modelled,
                                       std::uint64_t seed) {
  return std::make_unique<ListTuner>(baseline, compile_flags, listed, most_modelled, seed);
}

double overall_time_us(const Evaluation& evaluation) {
  if (evaluation.workloads.size() == 1) return time_us(evaluation.workloads[0].time);
  double weights = 0;
  double sum = 0;
  for (const WorkloadProfile& workload : evaluation.workloads) {
    weights += workload.weight;
    sum += workload.weight * std::log(time_us(workload.time));
  }
  return std::exp(sum / weights);
}

}  // namespace warpsmith::agents
