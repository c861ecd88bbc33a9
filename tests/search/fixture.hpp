#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "agents/search/search.hpp"
#include "tests/search/fakes.hpp"

namespace warpsmith::search_fixture {

using Stop = const std::stop_token&;

inline std::string kernel(double speed, const std::string& body = "", const std::string& head = "") {
  return fmt::format("{}__global__ void k() {{\n  float speed = {};\n  {}\n}}\nvoid run() {{ k<<<1, 1>>>(); }}\n", head,
                     speed, body);
}

inline std::string offer(const std::string& code) { return "Here it is.\n```cuda\n" + code + "```\n"; }

inline const std::string main_function = "int main() { run(); return secret_of_main; }\n";

/// The provider must outlive the seat.
inline llm::Seat seat_of(llm::Provider& provider, const std::string& name = "fake/model",
                         const std::string& role = "") {
  return {name, {&provider, [](llm::Provider* /*unowned*/) {}}, role};
}

/// The real search and knowledge base, over a fake evaluator and a fake model.
class Search : public testing::Test, public SearchListener {
 public:
  SearchRequest search_request(std::uint64_t seed = 1) {
    SearchRequest request{task, evaluator, knowledge, settings, seed, {}, "", this};
    if (provider.answer) request.models = {seat_of(provider)};
    return request;
  }

  SearchResult search(std::uint64_t seed = 1) { return run_search(search_request(seed), stopper.get_token()); }

  /// The coder gives these in turn, and then the last again.
  void script(const std::vector<std::string>& replies, const std::string& verifier = "The verifier's words.") {
    settings.max_candidates = static_cast<int>(replies.size());
    provider.answer = [=](const llm::Prompt& prompt, std::size_t turn, Stop) {
      if (prompt.role == "planner") return llm::Reply{.text = "Technique: vector loads\nLoad 16 bytes at once."};
      return llm::Reply{.text = prompt.role == "coder" ? replies[std::min(turn, replies.size() - 1)] : verifier};
    };
  }

  /// A baseline with these constants, judged by `rule`.
  void tunable(const std::string& constants, const std::function<Evaluation(const std::string&)>& rule) {
    std::string uses;
    for (const char letter : constants) uses += letter >= 'A' && letter <= 'Z' ? fmt::format("f({});\n", letter) : "";
    task.baseline.text = kernel(1, uses, "constexpr int " + constants + ";\n");
    evaluator.judge = [rule](const Job& job, Stop) { return rule(job.source); };
  }

  void settled(const Candidate& candidate, bool is_best) override {
    events.push_back(fmt::format("#{} {}{}", candidate.number, describe_outcome(candidate), is_best ? " best" : ""));
  }

  TemporaryFolder folder;
  KnowledgeBase knowledge{folder.path() / "knowledge.sqlite"};
  Task task{.name = "toy", .baseline = {"toy.cu", kernel(1)}, .call = "run()"};
  SearchSettings settings = default_search_settings();
  FakeEvaluator evaluator;
  FakeProvider provider;
  std::stop_source stopper;
  std::vector<std::string> events;
};

}  // namespace warpsmith::search_fixture
