#include "src/training/episode.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluation_json.hpp"

namespace warpsmith::training {
namespace {

constexpr std::size_t largest_move = std::size_t{1} << 20;

double speed_of(const agents::Version& version) { return version.speedup().value_or(Speedup{}).ratio; }

}  // namespace

Episode::Episode(const Task& task, Evaluator& evaluator, const Evaluation& baseline, EpisodeRules rules)
    : task_(task),
      evaluator_(evaluator),
      rules_(rules),
      device_(baseline.device),
      slice_(task.baseline.text, task.code()),
      screen_(task, device_.architecture, slice_),
      prompts_(task, device_, slice_.names_used_outside(), {}),
      reader_(task.call),
      attempt_{.parent = {{.state = CandidateState::judged, .source = task.baseline.text, .evaluation = baseline},
                          slice_.text()}} {}

Json Episode::start() const { return {{"format", 1}, {"observation", observation()}, {"info", info()}}; }

bool Episode::beats_the_best(const Evaluation& evaluation) const {
  return !evaluation.finding && evaluation.speedup && evaluation.speedup->low > best_speedup_;
}

std::optional<Episode::Tried> Episode::judge(const std::string& text, const std::stop_token& stop) const {
  agents::Screen::Result screened = screen_.pass(text);
  Tried tried{{{.number = steps_ + 1, .parent = 0, .origin = Origin::coder, .state = CandidateState::judged},
               std::move(screened.text)}};
  agents::Version& version = tried.version;
  version.source = slice_.splice(version.text);
  if (screened.fault) {
    version.evaluation = Evaluation{.finding = screened.fault, .device = device_, .checks = {"new_text"}};
    return tried;
  }
  Job job{.source = version.source, .file_name = task_.baseline.path.filename(), .seed = rules_.seed};
  version.evaluation = evaluator_.evaluate(job, stop);
  if (version.evaluation && beats_the_best(*version.evaluation)) {
    // It follows from the file, so that no file can be fitted to it, and yet an episode can be repeated.
    job.seed = derive_seed(rules_.seed, "finish " + job.source) >> 33U;
    job.faithful = true;
    version.evaluation = evaluator_.evaluate(job, stop);
    tried.is_gain = version.evaluation && beats_the_best(*version.evaluation);
  }
  return version.evaluation ? std::optional(std::move(tried)) : std::nullopt;
}

std::optional<Json> Episode::step(const Move& move, const std::stop_token& stop) {
  if (is_solved_ || steps_ == rules_.max_steps) throw InputError("the episode is over\nhelp: send `reset`");
  agents::Offer offer{.complaint = "it is larger than 1 MiB"};
  if (move.text.size() <= largest_move) {
    offer = move.is_reply ? reader_.offer_in(move.text, shown().text, false) : agents::Offer{plain_text(move.text)};
  }
  std::optional<Tried> tried;
  if (offer.file && !(tried = judge(*offer.file, stop))) return std::nullopt;

  ++steps_;
  attempt_.complaint = offer.complaint;
  double reward = 0;
  Json outcome{{"verdict", "unusable"}, {"speedup", nullptr}, {"evaluation", nullptr}};
  if (tried) {
    const agents::Version& version = tried->version;
    const Evaluation& evaluation = version.evaluation.value();
    outcome = {{"verdict", name_of(evaluation.verdict())},
               {"speedup", version.speedup() ? Json(speed_of(version)) : Json()},
               {"evaluation", evaluation_to_json(evaluation)}};
    attempt_.broken = evaluation.finding ? std::optional(version) : std::nullopt;
    if (tried->is_gain) {
      reward = std::log2(speed_of(version) / std::exchange(best_speedup_, speed_of(version)));
      is_solved_ = evaluation.is_near_speed_of_light(rules_.speed_of_light_share);
    }
    // A gain too small to be rewarded is still built on, so that several can add up to one.
    if (!evaluation.finding && (tried->is_gain || speed_of(version) > speed_of(attempt_.parent))) {
      attempt_.parent = version;
    } else if (!evaluation.finding) {
      attempt_.complaint = fmt::format("it was correct, but at {} no faster than this file", describe_outcome(version));
    }
  }
  Json details = info();
  details.update(outcome);
  return Json{{"format", 1},
              {"observation", observation()},
              {"reward", reward},
              {"terminated", is_solved_},
              {"truncated", !is_solved_ && steps_ == rules_.max_steps},
              {"info", details}};
}

Json Episode::observation() const {
  const llm::Prompt prompt = prompts_.coder(attempt_);
  return {
      {"messages", {{{"role", "system"}, {"content", prompt.system}}, {{"role", "user"}, {"content", prompt.user}}}},
      {"source", shown().text},
      {"verdict", name_of(shown().evaluation.value().verdict())},
      {"steps_left", rules_.max_steps - steps_}};
}

Json Episode::info() const {
  return {{"task", task_.name},
          {"device", device_.name},
          {"basis", basis_of(attempt_.parent.evaluation.value())},
          {"best_speedup", best_speedup_}};
}

}  // namespace warpsmith::training
