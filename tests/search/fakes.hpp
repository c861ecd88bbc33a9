#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "agents/llm/provider.hpp"
#include "harness/base/text.hpp"
#include "harness/evaluator.hpp"

namespace warpsmith {

inline std::nullopt_t hang_until(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, stop, [] { return false; });
  return std::nullopt;
}

/// The number that follows "NAME = " in the source.
inline double value_in(const std::string& source, const std::string& name) {
  return std::stod(source.substr(source.find(name + " = ") + name.size() + 3));
}

/// Correct, against a baseline of 100 µs.
inline Evaluation timed(double speedup) {
  return {.device = {"emulator", "Fake H100", "sm_90a"},
          .workloads = {{.time = Modelled{100 / speedup},
                         .baseline_time = Modelled{100},
                         .speed_of_light_us = 1,
                         .bound = "memory"}},
          .speedup = Speedup{speedup, speedup / 1.02, speedup * 1.02}};
}

inline Evaluation rejected(Verdict verdict, const std::string& message = "no good", int line = 0) {
  return {.finding = Finding{verdict, message, line}};
}

/// Judges by the words in the file, unless a test sets `judge`.
struct FakeEvaluator : Evaluator {
  static Evaluation by_words(const Job& job) {
    if (contains(job.source, "broken")) return rejected(Verdict::compile_error, "expected a semicolon");
    if (const std::size_t at = job.source.find("wrong"); at != std::string::npos) {
      return rejected(Verdict::wrong_result, "y[3] is off",
                      static_cast<int>(split_lines(job.source.substr(0, at)).size()));
    }
    return timed(value_in(job.source, "speed"));
  }

  std::optional<Evaluation> evaluate(const Job& job, std::stop_token stop) override {
    {
      const std::scoped_lock lock(mutex);
      jobs.push_back(job);
    }
    return judge(job, stop);
  }
  [[nodiscard]] int slots() const override { return slot_count; }

  std::function<std::optional<Evaluation>(const Job&, const std::stop_token&)> judge =
      [](const Job& job, const std::stop_token&) { return by_words(job); };
  int slot_count = 1;
  std::mutex mutex;
  std::vector<Job> jobs;
};

struct FakeProvider : llm::Provider {
  std::optional<llm::Reply> ask(const llm::Prompt& prompt, std::stop_token stop) override {
    std::unique_lock lock(mutex);
    prompts.push_back(prompt);
    const std::size_t turn = (counts_all_roles ? prompts.size() : asked(prompt.role).size()) - 1;
    lock.unlock();
    return answer(prompt, turn, stop);
  }
  [[nodiscard]] std::optional<double> worst_cost_usd(const llm::Prompt& /*prompt*/) const override {
    return worst_cost;
  }

  [[nodiscard]] std::vector<llm::Prompt> asked(std::string_view role) const {
    std::vector<llm::Prompt> found = prompts;
    std::erase_if(found, [&](const llm::Prompt& prompt) { return prompt.role != role; });
    return found;
  }

  /// `turn` counts the role's calls from 0.
  std::function<std::optional<llm::Reply>(const llm::Prompt&, std::size_t turn, const std::stop_token&)> answer;
  bool counts_all_roles = false;
  std::optional<double> worst_cost;
  std::mutex mutex;
  std::vector<llm::Prompt> prompts;
};

}  // namespace warpsmith
