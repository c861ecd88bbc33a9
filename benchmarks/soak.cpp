// One search of 10,000 scripted candidates, with faults. Fails unless memory, open files and the time for each
// candidate stay flat. The model and the harness are fakes, so it says nothing of speed-ups.

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <fstream>

#include "agents/search/search.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/random.hpp"

namespace warpsmith {
namespace {

constexpr int stretches = 10;

/// About as long as a real file.
std::string soak_kernel(double speed, std::uint64_t salt) {
  std::string body;
  for (int line = 0; line < 60; ++line) body += fmt::format("  y[{}] = x[{}] * speed + {};\n", line, line, salt % 9973);
  return fmt::format(
      "__global__ void k(float* x, float* y) {{\n  float speed = {};\n{}}}\nvoid run() {{ k<<<1, 1>>>(0, 0); }}\n",
      speed, body);
}

class FlakyModel : public llm::Provider {
 public:
  std::optional<llm::Reply> ask(const llm::Prompt& prompt, std::stop_token /*stop*/) override {
    const int call = ++calls_;
    Random random(call);
    const std::uint64_t fate = random.below(100);
    if (fate < 2) throw llm::OneCallFailed("the connection broke");
    llm::Reply reply{.cost_usd = 0.001};
    if (prompt.role != "coder") {
      reply.text = fmt::format("Technique: idea {}\n{}", random.below(40), std::string(600, 'w'));
    } else if (fate < 5) {
      reply.outcome = llm::Outcome::truncated;
    } else if (fate >= 8) {
      const double speed = (1 + call * 2e-4) * (0.3 + 0.7e-6 * static_cast<double>(random.below(1'000'000)));
      reply.text = "```cuda\n" + (fate < 11 ? soak_kernel(1, 0) : soak_kernel(speed, call)) + "```\n";
    }
    return reply;
  }
  [[nodiscard]] std::optional<double> worst_cost_usd(const llm::Prompt& /*prompt*/) const override { return 0.01; }

 private:
  std::atomic<int> calls_ = 0;
};

class FlakyHarness : public Evaluator {
 public:
  std::optional<Evaluation> evaluate(const Job& job, std::stop_token /*stop*/) override {
    Evaluation evaluation{.device = {"emulator", "Fake H100", "sm_90a"}};
    evaluation.program_hash = content_hash({job.source});
    const double speed = std::stod(job.source.substr(job.source.find("speed = ") + 8));
    const std::uint64_t fate = speed == 1 ? 99 : Random(derive_seed(1, job.source)).below(100);
    if (fate < 25) {
      evaluation.finding = fate < 3 ? Finding{Verdict::unsupported, "the worker process that held it died"}
                                    : Finding{fate < 12 ? Verdict::race : Verdict::wrong_result, "y[3] is off", 3};
      return evaluation;
    }
    evaluation.workloads = {
        {.time = Modelled{100 / speed}, .baseline_time = Modelled{100}, .speed_of_light_us = 1, .bound = "memory"}};
    evaluation.speedup = {speed, speed / 1.02, speed * 1.02};
    return evaluation;
  }
  [[nodiscard]] int slots() const override { return 2; }
};

struct Reading {
  double resident_mb = 0;
  std::ptrdiff_t open_files = 0;
  double ms_each = 0;  ///< Of processor time.
};

class Gauge : public SearchListener {
 public:
  explicit Gauge(int stretch) : stretch_(stretch) {}

  void settled(const Candidate& /*candidate*/, bool /*is_best*/) override {
    if (++settled_ % stretch_ != 0) return;
    double pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    const std::clock_t before = std::exchange(clock_, std::clock());
    const Reading& now = readings.emplace_back(
        Reading{pages * getpagesize() / 1e6, std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}),
                1e3 * static_cast<double>(clock_ - before) / CLOCKS_PER_SEC / stretch_});
    fmt::print("{:>10} {:>9.1f} {:>6} {:>8.2f}\n", settled_, now.resident_mb, now.open_files, now.ms_each);
    std::fflush(stdout);
  }

  std::vector<Reading> readings;

 private:
  int stretch_;
  int settled_ = 0;
  std::clock_t clock_ = std::clock();
};

int soak(int candidates) {
  const TemporaryFolder folder;
  KnowledgeBase knowledge(folder.path() / "knowledge.sqlite");
  const Task task{.name = "soak", .baseline = {"soak.cu", soak_kernel(1, 0)}, .call = "run()"};
  FlakyHarness harness;
  Gauge gauge(candidates / stretches);
  SearchRequest request{
      task, harness, knowledge, default_search_settings(), 1, {{"fake/model", std::make_shared<FlakyModel>()}},
      "",   &gauge};
  request.settings.max_candidates = candidates + candidates / 20;  // A call that fails uses one up.
  request.settings.max_tunings = request.settings.plateau = 0;
  request.allow_unconfined = true;
  fmt::print("candidates  resident  files  ms each\n");
  fmt::print("{}\n", describe(run_search(request).counts));

  // The first stretch fills the caches.
  const Reading& early = gauge.readings.at(1);
  const Reading& late = gauge.readings.at(stretches - 1);
  const double memory = late.resident_mb / early.resident_mb;
  const double time = late.ms_each / early.ms_each;
  fmt::print("last over second stretch: memory {:.2f}, time {:.2f}, open files {:+}\n", memory, time,
             late.open_files - early.open_files);
  return memory < 1.25 && time < 1.25 && late.open_files <= early.open_files + 2 ? 0 : 1;
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) { return warpsmith::soak(count > 1 ? std::stoi(arguments[1]) : 10'000); }
