// The files under v1/ are what the first release wrote and read. They never change, and every later version must get
// these values from them.

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "agents/llm/catalog.hpp"
#include "agents/llm/wire_format.hpp"
#include "agents/roles/prompts.hpp"
#include "agents/search/learning.hpp"
#include "agents/search/recording.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/measure/device_spec.hpp"
#include "harness/task/task_file.hpp"
#include "harness/verify/cases/call_record.hpp"
#include "harness/worker/failure_store.hpp"
#include "knowledge_base/exchange.hpp"
#include "knowledge_base/playbook.hpp"
#include "knowledge_base/sketch.hpp"
#include "src/campaign/plan.hpp"
#include "src/campaign/store.hpp"
#include "src/cli/campaign_workshop.hpp"
#include "src/cli/run_setup.hpp"
#include "src/cli/saved_case.hpp"
#include "src/score/score_json.hpp"
#include "tests/search/fakes.hpp"

namespace warpsmith::v1_test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::HasSubstr;

/// Works in a copy, which is WARPSMITH_HOME, from its folder `project`.
class Version1 : public testing::Test {
 protected:
  Version1() {
    fs::copy(WARPSMITH_SOURCE_DIR "/tests/formats/v1", copy_.path(), fs::copy_options::recursive);
    setenv("WARPSMITH_HOME", copy_.path().c_str(), 1);
    fs::current_path(copy_.path() / "project");
  }
  ~Version1() override { fs::current_path(earlier_folder_); }

  /// The stored runs were made with none.
  static void drop_settings() { fs::remove_all(config_folder()); }

  static std::string baseline() { return read_file("scale/kernel.cu"); }
  static std::string fast() { return replace_all(baseline(), "BLOCKS = 2", "BLOCKS = 256"); }

  /// What `optimize --json` printed at the end of scale-1.
  static Json printed() { return Json::parse(read_file("../printed.json")); }

 private:
  TemporaryFolder copy_;
  Path earlier_folder_ = fs::current_path();
};

TEST_F(Version1, AFinishedRun) {
  const KnowledgeBase knowledge;
  const RunRecord run = knowledge.run("scale-1");
  EXPECT_EQ(run.status, RunStatus::finished);
  EXPECT_EQ(run.model, "compatible/scripted");
  EXPECT_THAT(run.device, FieldsAre("emulator", "NVIDIA H100 SXM", "sm_90a"));
  EXPECT_EQ(run.task_definition, read_file("scale/task.toml"));
  const RunResult result = run.result.value();
  EXPECT_EQ(result.best, 2);
  EXPECT_TRUE(result.had_finish);
  EXPECT_EQ(result.basis, "modelled");
  EXPECT_EQ(result.speedup.ratio, printed().at("speedup"));

  const std::vector<Candidate> candidates = knowledge.candidates(run.id);
  ASSERT_EQ(candidates.size(), 3U);
  EXPECT_EQ(candidates[1].evaluation.value().verdict(), Verdict::wrong_result);
  EXPECT_EQ(candidates[2].origin, Origin::repair);
  EXPECT_EQ(candidates[2].source, fast());
  const Evaluation finish = candidates[2].finish.value();
  EXPECT_EQ(finish.source_hash, content_hash({fast()}));
  EXPECT_EQ(time_us(finish.workloads.at(0).time), printed()["evaluation"]["workloads"][0].at("time_us"));
  EXPECT_EQ(finish.workloads[0].kernels.at(0).shape.grid.x, 256U);
  EXPECT_EQ(value_named(finish.workloads[0].counters, "global_load_sectors"), 131072 * 4 / 32);
  EXPECT_THAT(knowledge.plans(run.id), ElementsAre(FieldsAre(1, 0, std::nullopt, "more blocks", HasSubstr("enough"), 3,
                                                             PlanState::ended, 2, "Fill the device first.")));

  const std::vector<ModelCall> calls = knowledge.model_calls(run.id);
  const auto of = [](const char* role) { return Field(&ModelCall::role, role); };
  EXPECT_THAT(calls, ElementsAre(of("planner"), of("coder"), of("coder"), of("verifier")));
  EXPECT_THAT(calls.at(1).user_prompt, HasSubstr(baseline()));
  EXPECT_EQ(calls[1].input_tokens, 1000);
  EXPECT_EQ(calls[1].output_tokens, 200);
  EXPECT_DOUBLE_EQ(knowledge.call_totals(run.id).cost_usd.value(), 0.008);
  EXPECT_THAT(knowledge.candidate("scale-3", 2).knob_changes, ElementsAre(FieldsAre("BLOCKS", "2", "1")));
}

TEST_F(Version1, LessonsAndWinnersAreStillFoundByTheirKeys) {
  using Key = Selection::Field;
  KnowledgeBase knowledge;
  const Lesson lesson = knowledge.lessons_near(sketch_of_code(baseline())).at(0);
  EXPECT_EQ(lesson.technique, "more blocks");
  EXPECT_EQ(lesson.situation.sketch, sketch_of_code(baseline()));
  EXPECT_EQ(lesson.advice, "Fill the device first.");
  EXPECT_THAT(lesson.diff, HasSubstr("+constexpr int BLOCKS = 256;"));

  // A new trial joins the stored lesson.
  knowledge.add_trial({.situation = lesson.situation, .technique = "More Blocks", .run = "scale-2", .gain = 1});
  EXPECT_EQ(knowledge.lessons({{{Key::technique, {"more blocks"}}}}, -1).at(0).tries, 2);

  const Selection same{{{Key::baseline, {agents::hash_of_code(baseline())}},
                        {Key::signature, {agents::signature_of(load_task(Path("scale/task.toml")))}},
                        {Key::run, {"scale-1"}}}};
  EXPECT_THAT(knowledge.winners(same, -1), ElementsAre(Field(&Winner::code, fast())));
}

TEST_F(Version1, AnInterruptedRunGoesOnFromItsStoredPlan) {
  drop_settings();
  KnowledgeBase knowledge;
  const RunRecord run = knowledge.run("scale-2");
  EXPECT_EQ(run.status, RunStatus::interrupted);
  const cli::Settings settings = cli::resolve_settings(cli::options_to_resume(run, {}), run.settings);
  EXPECT_EQ(settings.seed, 3U);
  EXPECT_EQ(settings.device, cli::read_setup(run).device);
  EXPECT_EQ(settings.models.at(0).model, "compatible/scripted");
  EXPECT_THAT(settings.models[0].base_url, HasSubstr("127.0.0.1"));
  EXPECT_EQ(settings.search.max_cost_usd, 1);
  EXPECT_THAT(settings.search.hints, ElementsAre("Hurry."));

  FakeEvaluator evaluator;
  evaluator.judge = [&](const Job& /*job*/, const std::stop_token& /*stop*/) {
    Evaluation evaluation = timed(1.05);
    evaluation.device = run.device;
    return evaluation;
  };
  const auto model = std::make_shared<FakeProvider>();
  model->worst_cost = 0;
  model->answer = [](auto&&...) { return llm::Reply{.text = "```\n" + fast() + "```"}; };
  const Task task = task_of(knowledge, run, false);
  SearchRequest request{task, evaluator, knowledge, settings.search, settings.seed, {{"compatible/scripted", model}}};
  request.allow_unconfined = true;
  request.resumed = run.id;
  const SearchResult result = run_search(request);
  EXPECT_EQ(result.source, fast());
  EXPECT_THAT(result.changes, ElementsAre("more blocks"));
  EXPECT_THAT(model->prompts, ElementsAre(Field(&llm::Prompt::user, HasSubstr("Launch enough blocks"))));
  EXPECT_EQ(knowledge.run(run.id).status, RunStatus::finished);
}

TEST_F(Version1, AnExport) {
  const Experience experience = read_experience(read_file("../export.json"), "export.json");
  const auto winner = std::ranges::find(experience.winners, "scale-1", &Winner::run);
  ASSERT_NE(winner, experience.winners.end());
  EXPECT_EQ(winner->code, fast());
  EXPECT_EQ(winner->speedup, printed().at("speedup"));
  EXPECT_THAT(KnowledgeBase().merge(experience), FieldsAre(0, 0, 5, 0, 1));
  KnowledgeBase empty("../empty.sqlite");
  EXPECT_THAT(empty.merge(experience), FieldsAre(5, 0, 0, 1, 0));
  EXPECT_EQ(empty.lessons_near(sketch_of_code(baseline())).at(0).advice, "Fill the device first.");
}

TEST_F(Version1, ARecording) {
  const agents::Recording recording(Path("../recording.json"));
  EXPECT_EQ(recording.seed(), 1U);
  const auto judged = [](const char* verdict) { return Field(&agents::Recording::File::verdict, verdict); };
  EXPECT_THAT(recording.files(), ElementsAre(judged("correct"), judged("wrong_result"), judged("correct")));
  EXPECT_EQ(recording.files().at(2).candidate.source, fast());
  EXPECT_EQ(recording.plans().at(0).technique, "more blocks");
  EXPECT_EQ(recording.provider()->ask({.role = "verifier", .plan_number = 1}, {})->text, "Fill the device first.");
}

TEST_F(Version1, ASavedCaseAndARememberedFailure) {
  const cli::SavedCase saved("../case.json");
  const Task task = load_task(saved.request);
  EXPECT_EQ(task.baseline.text, baseline());
  EXPECT_THAT(saved.job.source, HasSubstr("i < n - n / 100;"));
  EXPECT_EQ(saved.evaluation.verdict(), Verdict::wrong_result);
  // Reading the calls also checks that their inputs are drawn as they were.
  EXPECT_EQ(record_from_text(task, saved.job.only_calls).calls.back().test.axes, saved.evaluation.finding->axes);

  const std::vector<std::string> failures = FailureStore(task).to_try_on({});
  EXPECT_THAT(record_from_text(task, failures.at(0)).calls.back().test.axes,
              ElementsAre(FieldsAre("n", testing::Ge(100))));
}

TEST_F(Version1, SavedScores) {
  const score::Scoreboard board = score::read_scores({"../scores.json"});
  EXPECT_EQ(board.conditions.basis(), "modelled");
  ASSERT_EQ(board.tasks.size(), 1U);
  EXPECT_EQ(board.tasks[0].path, "scale");
  EXPECT_EQ(board.tasks[0].verdict(), "correct");
  EXPECT_THAT(board.tasks[0].workloads.at(0).axes, ElementsAre(FieldsAre("n", 131072)));
  const double baseline_us = printed()["evaluation"]["workloads"][0].at("baseline_time_us");
  EXPECT_NEAR(board.tasks[0].workloads[0].time_us, baseline_us, baseline_us / 1000);
}

TEST_F(Version1, ACampaignsRecord) {
  const campaign::Record record = campaign::find_campaign("night-c1").value();
  EXPECT_EQ(record.text, read_file("night.toml"));
  EXPECT_EQ(record.status, "finished");
  EXPECT_TRUE(record.has_begun);
  ASSERT_EQ(record.tasks.size(), 1U);
  EXPECT_EQ(record.tasks[0].run, "scale-3");
  EXPECT_EQ(record.tasks[0].stopped_by, "tunings");
  EXPECT_EQ(cli::read_setup(KnowledgeBase().run("scale-3")).campaign, record.id);
}

TEST_F(Version1, ACampaignsFile) {
  const campaign::Plan plan =
      campaign::read_plan(read_file("../every_key/campaign.toml"), "campaign.toml", {}, cli::campaign_flag_keys());
  EXPECT_EQ(plan.search.max_cost_usd, 50);
  EXPECT_EQ(plan.search.max_time, Seconds(6 * 3600));
  EXPECT_THAT(std::tie(plan.done_by, plan.min_candidates, plan.turn_candidates, plan.parallel_tasks, plan.outage_wait,
                       plan.skip_broken, plan.weights, plan.output, plan.on_finish),
              FieldsAre("07:00", 2, 3, 2, Seconds(900), true, "trace.json", "fast", "echo done"));
  ASSERT_EQ(plan.tasks.size(), 3U);
  EXPECT_EQ(plan.tasks[1].device, "emulator:a100");
  const campaign::PlannedTask& last = plan.tasks[2];
  EXPECT_THAT(std::tie(last.name, last.task, last.device, last.weight, last.kernels.at(0), last.hints.at(0),
                       last.launcher, last.sizes.at(0), last.include_folders.at(0), last.macros.at(0)),
              FieldsAre("rms", "src/norm.cu", "gpu", 3, "rms_*", "Keep it to one kernel.", "launch_rms", "cols=8192",
                        "include", "FAST=1"));
  const cli::Options options = cli::options_of_campaign(plan.file, {});
  EXPECT_THAT(options.models, ElementsAre("office/large", "ollama/small"));
  EXPECT_THAT(std::tie(options.seed, options.jobs, options.api_key_env, options.max_output_tokens),
              FieldsAre(5, 2, "OFFICE_KEY", 9000));
}

TEST_F(Version1, ATaskWithEveryKey) {
  const Task task = load_task(Path("../every_key/task.toml"));
  EXPECT_THAT(std::tie(task.description, task.category, task.state, task.setup, task.call, task.cold_cache,
                       task.may_be_weak, task.precision, task.accumulator),
              FieldsAre("Every key.", "sparse", "Plan plan;", "g_gain = gain;", "launch(plan)", false, true,
                        FloatFormat::tf32, FloatFormat::f16));
  EXPECT_THAT(task.prepare + task.launcher, testing::AllOf(HasSubstr("repack(w"), HasSubstr("<<<1, 32>>>")));
  EXPECT_EQ(task.reference.value().path.filename(), "reference.cu");
  EXPECT_EQ(task.editable.at(0).filename(), "tile.cuh");
  EXPECT_THAT(task.compile_flags, testing::IsSupersetOf({"-DTILE=8", "--use_fast_math"}));
  EXPECT_THAT(task.allowed, ElementsAre(Verdict::race));
  EXPECT_THAT(task.rivals.at(0).libraries, ElementsAre("cublas"));

  const Axes& axes = task.workloads.at(0).axes;
  EXPECT_EQ(task.workloads[0].weight, 2.5);
  EXPECT_EQ(describe(axes), "n=64, lda=72, heads=8, batch=4, half=32, nnz=512, tokens=32");
  EXPECT_THAT((std::array{task.flops->value(axes), task.bytes->value(axes), task.longest_reduction->value(axes)}),
              ElementsAre(1024, 6144, 64));
  EXPECT_EQ(task.axes.at(0).multiple_of, 4);
  const auto tensor = [&](const char* name) { return *std::ranges::find(task.tensors, name, &Tensor::name); };
  EXPECT_EQ(tensor("w").dtype, DType::f16);
  EXPECT_EQ(tensor("w").stored_elements(axes), 64U * 72);
  EXPECT_EQ(tensor("w").alignment, 16U);
  EXPECT_EQ(tensor("packed").role, Role::scratch);
  EXPECT_THAT(tensor("x").non_finite, ElementsAre(testing::IsNan(), -HUGE_VAL));
  EXPECT_EQ(task.tensors.at(tensor("y").alias.value()).name, "x");
  EXPECT_EQ(tensor("best").ties, Ties::lowest);
  EXPECT_TRUE(tensor("options").is_on_host);
  EXPECT_THAT(tensor("options").range.value().ends(axes), FieldsAre(0, 7));
  for (const char* name : {"starts", "taps", "ramp", "table", "row_start", "row"}) {
    EXPECT_NE(tensor(name).structure, nullptr) << name;
  }
  EXPECT_EQ(task.scalars.at(2).dtype, DType::i64);
  EXPECT_THAT(task.scalars[1].range.ends(axes), FieldsAre(-2, 2));
}

TEST_F(Version1, Settings) {
  const cli::Settings settings = cli::resolve_settings({});
  EXPECT_THAT(
      std::tie(settings.device, settings.seed, settings.jobs, settings.max_memory_bytes, settings.require_measured),
      FieldsAre("emulator:office", 7, 3, 2U << 30U, true));
  const SearchSettings& search = settings.search;
  EXPECT_THAT(
      std::tie(search.strategy, search.hints.at(0), search.max_time, search.max_cost_usd, search.speed_of_light_share),
      FieldsAre("beam", "Keep it to one kernel.", Seconds(5400), 2.5, 0.8));
  EXPECT_THAT((std::array{search.max_candidates, search.max_tunings, search.max_calls, search.plateau,
                          search.parallel_calls, search.repairs, search.finalists, search.lessons,
                          search.starting_points, search.beam_width, search.islands, search.population}),
              ElementsAre(11, 12, 13, 4, 3, 2, 6, 5, 1, 7, 2, 9));
  std::vector<std::string> models;
  models.reserve(settings.models.size());
  for (const llm::ModelChoice& each : settings.models) {
    models.push_back(join({each.role, each.model, each.base_url, each.api_key_env, each.reasoning_effort,
                           std::to_string(each.max_output_tokens)},
                          "|"));
  }
  EXPECT_THAT(models, ElementsAre("|office/large|||high|9000", "planner|ollama/small|localhost:9000|SMALL_KEY|low|4000",
                                  "coder|office/large|||high|9000", HasSubstr("verifier|ollama/small")));
  EXPECT_EQ(settings.models.at(0).limits.call, Seconds(120));
  EXPECT_EQ(settings.models[0].limits.patience, Seconds(180));
}

TEST_F(Version1, ProvidersAndPrices) {
  const llm::Catalog catalog = llm::Catalog::load();
  const llm::Preset& office = catalog.presets.at("office");
  EXPECT_THAT(std::tie(office.wire->name, office.base_url, office.base_url_env, office.key_env.at(1), office.key_header,
                       office.fallback, office.limit_field, office.cache_key_field, office.cache_marks.at(0),
                       office.headers.at("x-team"), office.reasoning.at("thinking/level")),
              FieldsAre("messages", "http://localhost:8000", "OFFICE_URL", "OFFICE_TOKEN", "x-api-key", "compatible",
                        "max_new_tokens", "cache_key", "large", "kernels", "$effort"));
  EXPECT_TRUE(office.key_optional && office.self_hosted && office.cuts_prompts);
  // A long prompt, off peak, after the change.
  const std::chrono::sys_days midnight = std::chrono::year(2027) / 2 / 1;
  EXPECT_DOUBLE_EQ(
      catalog.price_of("office", "large")->cost_usd({1'000'000, 1'000'000, 1'000'000, 1'000'000}, midnight),
      ((2 + 0.5 + 2.5) * 2 + 10 * 1.5) * 3 * 0.5);
}

TEST_F(Version1, ADevice) {
  const DeviceSpec spec = load_device_spec("office");
  EXPECT_EQ(spec.name + " " + spec.architecture(), "Office GPU sm_89");
  EXPECT_THAT((std::array{spec.sms, spec.shared_per_sm_kib, spec.shared_per_block_kib, spec.shared_reserved_kib,
                          spec.registers_per_sm, spec.max_warps_per_sm, spec.max_blocks_per_sm}),
              ElementsAre(60, 100, 99, 1, 65536, 48, 24));
  EXPECT_THAT(
      (std::array{spec.clock_mhz, spec.memory_gib, spec.l2_mib, spec.dram_gb_per_s, spec.fp32_tflops, spec.fp64_tflops,
                  spec.tensor_fp16_tflops, spec.tensor_fp16_sum_tflops, spec.tensor_tf32_tflops, spec.tensor_fp8_tflops,
                  spec.tensor_int8_tops, spec.tensor_fp64_tflops, spec.launch_us, spec.l2_gb_per_s,
                  spec.l1_latency_cycles, spec.l2_latency_cycles, spec.dram_latency_cycles}),
      testing::ElementsAreArray<double>(
          {2000, 24, 48, 500, 30, 0.5, 120, 240, 60, 241, 242, 1, 3, 2000, 30, 250, 600}));
}

TEST_F(Version1, APlaybookAndAPrompt) {
  const Playbook playbook;
  EXPECT_EQ(playbook.operator_for("bvh_walk"), "ray tracing");
  EXPECT_EQ(playbook.operator_for("sgemm"), "gemm");
  EXPECT_EQ(playbook.kinship("lookup", "ray tracing"), 0.5);
  const Technique& own = *playbook.mentioned_in("stackless traversal").at(0);
  EXPECT_THAT(
      std::tie(own.name, own.method, own.example, own.bounds.at(0), own.hotspots.at(0), own.operators.at(0), own.weight,
               own.marks.at(0), own.formats.at(0), own.min_compute_capability, own.max_compute_capability),
      FieldsAre("short stack", "Keep its top in registers.", "int top[4];", "latency", "local_memory", "ray tracing",
                1.5, "top[", "f32", 75, 120));
  EXPECT_TRUE(own.changes_rounding && own.only_those_operators && own.needs_measuring);

  const agents::PromptWriter writer(load_task(Path("scale/task.toml")), {}, {}, {});
  EXPECT_EQ(writer.coder({.parent = {{}, "code\n"}, .plan = {"tiles", "Tile it."}}).user,
            "Plan: Tile it.\n```cuda\ncode\n```\n");
}

TEST_F(Version1, EachReaderRefusesANewerFormat) {
  const std::vector<std::pair<const char*, std::function<void(const std::string&)>>> readers{
      {"export.json", [](const std::string& file) { (void)read_experience(read_file(file), file); }},
      {"recording.json", [](const std::string& file) { (void)agents::Recording(Path(file)); }},
      {"case.json", [](const std::string& file) { (void)cli::SavedCase(file); }},
      {"scores.json", [](const std::string& file) { (void)score::read_scores({file}); }},
      {"data/campaigns/night-c1/campaign.json", [](const std::string&) { (void)campaign::find_campaign("night-c1"); }},
      {"every_key/task.toml", [](const std::string& file) { (void)load_task(Path(file)); }},
      {"project/night.toml",
       [](const std::string& file) { (void)campaign::read_plan(read_file(file), file, {}, {"model"}); }},
      {"config/config.toml", [](const std::string&) { (void)cli::resolve_settings({}); }},
      {"config/configs/search.toml", [](const std::string&) { (void)default_search_settings(); }},
      {"config/configs/models.toml", [](const std::string&) { (void)llm::Catalog::load(); }},
      {"config/configs/devices/office.toml", [](const std::string&) { (void)load_device_spec("office"); }},
      {"config/playbook/operators.toml", [](const std::string&) { (void)Playbook(); }},
      {"config/playbook/techniques/ours.toml", [](const std::string&) { (void)Playbook(); }}};
  for (const auto& [name, read] : readers) {
    const Path file = Path("..") / name;
    const std::string text = read_file(file);
    write_file(file, std::string(text).replace(text.find('1', text.find("format")), 1, "999"));
    EXPECT_THAT(std::bind_front(read, file.string()),
                testing::ThrowsMessage<std::runtime_error>(
                    testing::AllOf(HasSubstr(file.filename()), testing::ContainsRegex("newer warpsmith|format 999"))))
        << name;
    write_file(file, text);
  }
}

}  // namespace
}  // namespace warpsmith::v1_test
