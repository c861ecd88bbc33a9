#include "agents/search/recording.hpp"

#include <fmt/core.h>

#include <deque>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "harness/base/json_bounds.hpp"
#include "harness/base/json_fwd.hpp"
#include "harness/base/or_null.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "knowledge_base/exchange.hpp"

namespace warpsmith::agents {
namespace {

constexpr int recording_format = 1;
constexpr std::string_view recording_mark = "warpsmith recording";

/// A candidate's number, of those that come before `end`.
std::optional<int> number_below(const Json& value, std::size_t end) {
  if (value.is_null()) return std::nullopt;
  if (value.get<std::size_t>() >= end) throw InputError("it names a candidate that it lacks");
  return value.get<int>();
}

Recording::File read_recorded_file(const Json& object, std::size_t number) {
  const std::optional<int> parent = number_below(object.at("parent"), number);
  if (!parent && number > 0) throw InputError("a candidate has no parent");
  return {{.number = static_cast<int>(number),
           .parent = parent,
           .origin = stored_as<Origin>(object.at("origin").get<std::string>()),
           .change = object.at("change"),
           .source = object.at("source"),
           .plan_number = object.at("plan"),
           .knob_changes = knob_changes_from_json(object.at("knob_changes"))},
          object.at("verdict")};
}

}  // namespace

class Recording::Player : public llm::Provider {
 public:
  explicit Player(const std::vector<ModelCall>& calls) {
    for (const ModelCall& call : calls) {
      const auto outcome = call.outcome == "truncated" ? llm::Outcome::truncated : llm::Outcome::done;
      replies_[{call.plan_number, call.role}].push_back({.outcome = outcome, .text = call.reply, .cost_usd = 0});
    }
  }

  [[nodiscard]] std::optional<llm::Reply> ask(const llm::Prompt& prompt, std::stop_token /*stop*/) override {
    const std::scoped_lock lock(mutex_);
    std::deque<llm::Reply>& replies = replies_[{prompt.plan_number, prompt.role}];
    if (replies.empty()) throw EnvironmentError("the recording has no further reply of the " + prompt.role);
    llm::Reply reply = std::move(replies.front());
    replies.pop_front();
    return reply;
  }

  [[nodiscard]] std::optional<double> worst_cost_usd(const llm::Prompt& /*prompt*/) const override { return 0; }

  [[nodiscard]] bool has_reply_to(const llm::Prompt& prompt) {
    const std::scoped_lock lock(mutex_);
    return !replies_[{prompt.plan_number, prompt.role}].empty();
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<int, std::string>, std::deque<llm::Reply>> replies_;
};

Recording::Recording(const KnowledgeBase& knowledge, const RunId& run)
    : seed_(knowledge.run(run).seed), plans_(knowledge.plans(run)) {
  for (Candidate& candidate : knowledge.candidates(run)) {
    const std::string verdict(candidate.evaluation ? name_of(candidate.evaluation->verdict()) : "");
    candidate.evaluation = candidate.finish = std::nullopt;
    files_.push_back({std::move(candidate), verdict});
  }
  if (files_.empty()) throw InputError(run + " ended before it had a baseline, so there is nothing to replay");
  for (ModelCall& call : knowledge.model_calls(run)) {
    if (!call.was_answered() || call.outcome == "refused") continue;
    call.system_prompt = call.user_prompt = "";
    calls_.push_back(std::move(call));
  }
  player_ = std::make_shared<Player>(calls_);
}

Recording::Recording(const Path& file) {
  const std::string text = as_utf8(plain_text(read_file(file)));
  std::string_view help = "`optimize --record FILE` writes a recording";
  try {
    if (const std::optional<std::string> excess = json_excess(text)) throw InputError("it " + *excess);
    const Json object = Json::parse(text);
    if (!object.is_object() || object.value("holds", "") != recording_mark) throw InputError("it is some other JSON");
    if (const int format = object.at("format"); format > recording_format) {
      help = "update warpsmith";
      throw InputError(fmt::format("it was written by a newer warpsmith: its format is {}, and this one reads up to {}",
                                   format, recording_format));
    }
    seed_ = object.at("seed");
    for (const Json& one : object.at("candidates")) files_.push_back(read_recorded_file(one, files_.size()));
    if (files_.empty()) throw InputError("it has no baseline");
    for (const Json& plan : object.at("plans")) {
      plans_.push_back({.number = static_cast<int>(plans_.size()) + 1,
                        .parent = number_below(plan.at("parent"), files_.size()).value_or(0),
                        .mate = number_below(plan.at("mate"), files_.size()),
                        .technique = plan.at("technique"),
                        .text = plan.at("text")});
    }
    for (const Json& call : object.at("replies")) {
      calls_.push_back({.role = call.at("role"),
                        .model = call.at("model"),
                        .outcome = call.at("outcome"),
                        .reply = call.at("text"),
                        .plan_number = call.at("plan")});
    }
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{} cannot be replayed: {}\nhelp: {}", file.string(), error.what(), help));
  }
  player_ = std::make_shared<Player>(calls_);
}

void Recording::save(const Path& file) const {
  Json object{{"format", recording_format},  {"holds", recording_mark}, {"seed", seed_},
              {"candidates", Json::array()}, {"plans", Json::array()},  {"replies", Json::array()}};
  for (const auto& [candidate, verdict] : files_) {
    object["candidates"].push_back({{"parent", or_null(candidate.parent)},
                                    {"origin", name_of(candidate.origin)},
                                    {"plan", candidate.plan_number},
                                    {"change", candidate.change},
                                    {"knob_changes", knob_changes_to_json(candidate.knob_changes)},
                                    {"verdict", verdict},
                                    {"source", candidate.source}});
  }
  for (const PlanRecord& plan : plans_) {
    object["plans"].push_back(
        {{"parent", plan.parent}, {"mate", or_null(plan.mate)}, {"technique", plan.technique}, {"text", plan.text}});
  }
  for (const ModelCall& call : calls_) {
    object["replies"].push_back({{"plan", call.plan_number},
                                 {"role", call.role},
                                 {"model", call.model},
                                 {"outcome", call.outcome},
                                 {"text", call.reply}});
  }
  write_file(file, json_text(object, 1) + "\n");
}

std::shared_ptr<llm::Provider> Recording::provider() const { return player_; }

bool Recording::has_reply_to(const llm::Prompt& prompt) const { return player_->has_reply_to(prompt); }

}  // namespace warpsmith::agents
