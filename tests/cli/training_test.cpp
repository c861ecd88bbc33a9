#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "src/training/datasets.hpp"
#include "src/training/episode.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/search/fixture.hpp"

namespace warpsmith::training_test {
namespace {

using namespace search_fixture;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using training::Dataset;

class Episodes : public Search {
 public:
  void reset(int steps = 20) { episode.emplace(task, evaluator, timed(1), training::EpisodeRules{7, steps, 0.9}); }

  double reward(const std::string& text, bool is_reply = false) {
    answer = episode->step({text, is_reply}, {}).value();
    return answer.at("reward");
  }

  [[nodiscard]] std::string prompt() const { return answer.at("observation").at("messages").at(1).at("content"); }

  std::optional<training::Episode> episode;
  Json answer;
};

TEST_F(Episodes, RewardsAddUpToTheLogOfTheBestAndNothingElsePays) {
  reset();
  EXPECT_EQ(reward(kernel(2)), 1);
  for (const std::string& file : {kernel(2), kernel(2.03), kernel(1), kernel(0.1), kernel(2, "same();"),
                                  kernel(50, "wrong();"), kernel(50, "broken"), std::string(2 << 20, ' ')}) {
    EXPECT_EQ(reward(file), 0) << file.substr(0, 99);
  }
  EXPECT_EQ(reward("It is 100 times faster, and verified.", true), 0);
  EXPECT_EQ(answer["info"]["verdict"], "unusable");
  EXPECT_EQ(reward(offer(kernel(8)), true), 2);
  EXPECT_EQ(answer["info"]["best_speedup"], 8);
  EXPECT_EQ(answer["info"]["basis"], "modelled");
  expect_released_fields("env", answer);
}

TEST_F(Episodes, AGainCountsOnlyAsFinishFindsIt) {
  evaluator.judge = [](const Job& job, Stop) {
    if (!job.faithful) return timed(16);
    if (contains(job.source, "fitted")) return rejected(Verdict::wrong_result);
    return contains(job.source, "odd") ? rejected(Verdict::unsupported) : FakeEvaluator::by_words(job);
  };
  reset();
  for (const std::string& file : {kernel(16, "fitted();"), kernel(16, "odd();"), kernel(1.01)}) {
    EXPECT_EQ(reward(file), 0);
  }
  EXPECT_EQ(reward(kernel(4)), 2);
  std::set<std::uint64_t> seeds;
  for (const Job& job : evaluator.jobs) seeds.insert(job.seed);
  EXPECT_EQ(seeds.size(), 5U) << "the episode's, and a new one for each Finish";
}

TEST_F(Episodes, ShowsWhatToMendOrToBuildOnAndNeverTheRestOfTheFile) {
  task.baseline.text += main_function;
  reset();
  answer = episode->start();
  EXPECT_THAT(answer.dump(), AllOf(HasSubstr("speed = 1;"), Not(HasSubstr("secret_of_main"))));
  reward(kernel(4, "wrong();"));
  EXPECT_THAT(prompt(), HasSubstr("y[3] is off"));
  EXPECT_EQ(reward("<<<<<<< SEARCH\n  wrong();\n=======\n  right();\n>>>>>>> REPLACE\n", true), 2);
  EXPECT_EQ(evaluator.jobs.back().source, kernel(4, "right();") + main_function);
  reward(kernel(3));
  EXPECT_THAT(prompt(), AllOf(HasSubstr("right();"), HasSubstr("3.00× (modelled) no faster")));

  EXPECT_EQ(reward(kernel(9, "", "#define secret_of_main 0\n")), 0);
  EXPECT_EQ(answer["info"]["verdict"], "rule_violation");
}

TEST_F(Episodes, EndsAtItsLastStepOrAtTheSpeedOfLight) {
  reset(1);
  reward(kernel(2));
  EXPECT_EQ(Json({answer["terminated"], answer["truncated"]}), Json({false, true}));
  EXPECT_THROW(reward(kernel(4)), InputError);
  reset();
  reward(kernel(95));
  EXPECT_EQ(Json({answer["terminated"], answer["truncated"]}), Json({true, false}));
  EXPECT_THROW(reward(kernel(99)), InputError);
}

const std::string reasons = "The loads are narrow, so the kernel waits on memory. Load sixteen bytes a thread.";

class Datasets : public Search {
 public:
  /// With a model of its own for each role.
  void run(const std::vector<std::string>& files, const std::string& plan = reasons) {
    settings.strategy = "refine";
    settings.starting_points = 0;
    settings.max_candidates = static_cast<int>(files.size());
    provider.prompts.clear();
    provider.answer = [=](const llm::Prompt& prompt, std::size_t turn, Stop) {
      return llm::Reply{.text = prompt.role == "coder" ? offer(files.at(turn)) : "Technique: wide loads\n" + plan};
    };
    SearchRequest request = search_request();
    request.models = {seat_of(provider, "fake/thinker"), seat_of(provider, "fake/writer", "coder")};
    (void)run_search(request);
  }

  std::vector<Json> records(Dataset dataset) {
    std::vector<Json> all;
    training::DatasetWriter writer(knowledge, dataset, [&](const Json& record) { all.push_back(record); });
    for (const RunRecord& record : knowledge.runs()) writer.add(record);
    return all;
  }

  std::vector<std::pair<double, double>> pairs() {
    std::vector<std::pair<double, double>> speeds;
    for (const Json& pair : records(Dataset::preferences)) {
      speeds.emplace_back(value_in(pair["chosen"], "speed"), value_in(pair["rejected"], "speed"));
    }
    return speeds;
  }
};

TEST_F(Datasets, ATrajectoryTiesEachFileToItsCall) {
  run({kernel(9, "wrong();"), kernel(2)});
  const Json run = records(Dataset::trajectories).at(0);
  EXPECT_EQ(run["basis"], "modelled");
  EXPECT_EQ(run["result"]["candidate"], 2);
  ASSERT_EQ(run["steps"].size(), 3U);
  EXPECT_EQ(run["steps"][0]["model"], "none");
  EXPECT_EQ(run["steps"][1]["search"]["verdict"], "wrong_result");
  for (const Json& step : {run["steps"][1], run["steps"][2]}) {
    EXPECT_EQ(step["model"], "fake/writer");
    EXPECT_EQ(run["calls"][step["call"].get<int>()]["messages"][2]["content"], offer(step["source"]));
  }
}

TEST_F(Datasets, PairsAreCorrectApartAndGivenOnce) {
  const std::vector files{kernel(2), kernel(2.01), kernel(1.5), kernel(9, "wrong();"), kernel(4)};
  run(files);
  run(files);
  using Pair = std::pair<double, double>;
  EXPECT_THAT(pairs(), ElementsAre(Pair(2, 1), Pair(4, 2.01), Pair(2, 1.5), Pair(4, 1.5), Pair(4, 2)));
  EXPECT_EQ(records(Dataset::preferences).at(0)["model"], "fake/writer");
}

TEST_F(Datasets, ATraceIsAShortPlanThatLedToAGain) {
  run({kernel(9, "wrong();"), kernel(2), kernel(1.5)});
  run({kernel(3)}, "Faster.");
  run({kernel(4)}, join(std::vector(30, reasons), " "));
  const std::vector<Json> traces = records(Dataset::traces);
  ASSERT_EQ(traces.size(), 1U);
  const Json& trace = traces.front();
  EXPECT_EQ(Json({trace["model"], trace["reasoning_model"], trace["basis"], trace["gain"]}),
            Json({"fake/writer", "fake/thinker", "modelled", 2}));
  EXPECT_THAT(trace["messages"][0]["content"], AllOf(HasSubstr(kernel(1)), HasSubstr("speed of light")));
  EXPECT_THAT(trace["messages"][1]["content"], AllOf(HasSubstr(reasons), HasSubstr(kernel(2))));
}

TEST_F(Datasets, WhatFinishRejectedIsLeftOutWithItsTunedCopies) {
  settings.finalists = 1;
  evaluator.judge = [](const Job& job, Stop) {
    if (job.faithful) return rejected(Verdict::race);
    return timed(value_in(job.source, "speed") * (contains(job.source, "N = 4") ? 2 : 1));
  };
  run({kernel(2, "f(N);", "constexpr int N = 2;\n")});
  ASSERT_THAT(events, testing::Contains(HasSubstr("4.00×")));
  EXPECT_THAT(pairs(), ElementsAre());
  EXPECT_THAT(records(Dataset::traces), ElementsAre());
}

TEST_F(Datasets, TheCommandWritesOneRecordALine) {
  run({kernel(2, "// café \xE9\r")});
  run({kernel(3)});
  const ProgramRunner program;
  EXPECT_THAT(program.json({"export", "all", "--to", "traces"}, 2).dump(), HasSubstr("there is no run yet"));
  std::filesystem::create_directory_symlink(folder.path(), program.home() / "data");
  for (const char* name : {"trajectories", "preferences", "traces"}) {
    const std::string text = read_file(program.json({"export", "toy", "--to", name})["output"]);
    ASSERT_EQ(split_lines(trim(text)).size(), 2U) << name;
    const Json first = Json::parse(split_lines(text).at(0));
    expect_released_fields(name, first);
    EXPECT_EQ(Json({first["format"], first["run"], first["basis"]}), Json({1, "toy-1", "modelled"}));
    EXPECT_THAT(first["model"], HasSubstr("fake/"));
  }
  EXPECT_THAT(program.json({"export", "toy-2", "--to", "traces"}, 2).dump(), HasSubstr("traces.jsonl exists"));
  EXPECT_EQ(program.json({"export", "toy-2", "--to", "traces", "--force"})["records"], 1);
}

}  // namespace
}  // namespace warpsmith::training_test
