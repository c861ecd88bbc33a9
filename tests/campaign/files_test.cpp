#include <gmock/gmock.h>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "src/campaign/kernel_shares.hpp"
#include "src/campaign/plan.hpp"
#include "src/cli/campaign_workshop.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::campaign::files_test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

Plan plan_of(const std::string& text) {
  return read_plan(text, "night.toml", default_search_settings(), cli::campaign_flag_keys());
}

KernelShares shares_in(const std::string& text) {
  const TemporaryFolder folder;
  write_file(folder.path() / "profile", text);
  return read_kernel_shares(folder.path() / "profile");
}

TEST(CampaignFile, EachTaskIsTakenOnEachDevice) {
  const Plan plan = plan_of(
      "\xEF\xBB\xBF"
      "Devices = ['Emulator:H100', 'GPU']\r\ntasks = ['é b/task.toml', {task = 'x/y.cu', device = 'gpu:1'}]\r\n");
  std::vector<std::string> names;
  names.reserve(plan.tasks.size());
  for (const PlannedTask& task : plan.tasks) names.push_back(task.name + " on " + task.device);
  EXPECT_THAT(names, ElementsAre("é b-emulator-h100 on emulator:h100", "é b-gpu on gpu", "y on gpu:1"));
}

TEST(CampaignFile, APathMayStartAtHome) {
  const Plan plan = plan_of("output = '~/fast'\ntasks = ['~/a/K.CU', {task = 'b', include = '~/include'}]");
  const std::string home = expand_home("~");
  EXPECT_EQ(plan.output, home + "/fast");
  EXPECT_EQ(plan.tasks.at(0).task, home + "/a/K.CU");
  EXPECT_EQ(plan.tasks.at(0).name, "K");
  EXPECT_THAT(plan.tasks.at(1).include_folders, ElementsAre(home + "/include"));
}

TEST(CampaignFile, SizesAndMacrosMayBeTables) {
  const PlannedTask task = plan_of("tasks = [{task = 'a', set = {rows = 64}, define = {T = 'half'}}]").tasks.at(0);
  EXPECT_THAT(task.sizes, ElementsAre("rows=64"));
  EXPECT_THAT(task.macros, ElementsAre("T=half"));
}

TEST(CampaignFile, AMistakeIsPointedAt) {
  for (const auto& [text, complaint] : std::initializer_list<std::pair<std::string, std::string>>{
           {"tasks = ['a']\nmax_cots = 1", "max_cost"},
           {"tasks = ['a']\ndone_by = 'dawn'", "night.toml:2"},
           {"tasks = []", "from 1 to"},
           {"tasks = ['a/k.cu', 'b/k.cu']", "two tasks are called `k`"},
           {"tasks = [{task = 'a', name = '../a'}]", "cannot name a file"},
           {"tasks = [{task = 'a', weight = -1}]", "zero or more"},
           {"tasks = ['a']\nformat = 2", "format"}}) {
    const std::string file = text;
    EXPECT_THAT([&] { plan_of(file); }, ThrowsMessage<InputError>(HasSubstr(complaint)));
  }
}

TEST(CampaignFile, TheShippedOnesAreRead) {
  for (const char* name : {"tune.toml", "overnight.toml"}) {
    EXPECT_THAT(plan_of(read_file(shipped_folder() / "configs/campaigns" / name)).tasks,
                testing::Not(testing::IsEmpty()));
  }
}

TEST(CampaignFile, ATimeOfDayIsTheNextSuch) {
  const WallTime evening = time_of_day("2027-01-31 22:00", {});
  EXPECT_EQ(time_of_day("23:30", evening) - evening, std::chrono::minutes(90));
  EXPECT_EQ(time_of_day("7:00", evening), time_of_day("2027-02-01T07:00:00", evening));
  EXPECT_EQ(time_of_day("11 PM", evening), time_of_day("23:00", evening));
  EXPECT_EQ(time_of_day("7:30am", evening), time_of_day("07:30", evening));
}

TEST(Profile, NsightsSummaryIsReadAsCsvOrAsATable) {
  const std::string csv =
      "Processing [a.sqlite] with [cuda_gpu_kern_sum.py]...\n"
      "Time (%),Total Time (ns),Instances,Avg (ns),Name\n"
      "75.0,3000,2,1500.0,\"void a<float, 2>(int, int)\"\n25.0,1000,1,1000.0,b\n\n";
  const std::string table =
      " Time (%)  Total Time (ns)  Num Calls  Name\n --------  ---  ---  ---\n 100.0  9,000  1  cudaMalloc\n\n"
      " Time (%)  Total Time (ns)  Instances  Avg (ns)  Name\n --------  ---------------  ---------  --------  ----\n"
      "     75.0            3,000          2   1,500.0  void a<float, 2>(int, int)\n     25.0            1,000         "
      " 1   1,000.0  b   \n";
  const std::string german =
      "Time (%);Total Time (ns);Instances;Name;\n75,0;1.500;2;void a<float, 2>(int, int);\n25,0;500;1;b;\n;;;;\n";
  for (const std::string& text : {csv, table, german, "\xEF\xBB\xBF" + replace_all(csv, "\n", "\r\n")}) {
    EXPECT_THAT(shares_in(text),
                ElementsAre(Pair("b", DoubleEq(0.25)), Pair("void a<float, 2>(int, int)", DoubleEq(0.75))));
  }
}

TEST(Profile, ATraceMayBeGzippedAndMustHoldKernels) {
  const std::string trace = R"({"traceEvents": [{"cat": "Kernel", "name": "a", "dur": 2.5}, {"cat": 3}]})";
  EXPECT_THAT(shares_in(run_process({{"gzip"}}, {.input = trace}).output), ElementsAre(Pair("a", 1)));
  EXPECT_THAT([&] { shares_in(trace.substr(0, 40)); }, ThrowsMessage<InputError>(HasSubstr("not a whole trace")));
  EXPECT_THAT([&] { shares_in("{}"); }, ThrowsMessage<InputError>(HasSubstr("ProfilerActivity.CUDA")));
}

TEST(Profile, AKernelIsKnownByItsFunction) {
  for (const char* name :
       {"scale", "_Z5scalePfi", "void (anonymous namespace)::scale<(bool)1, a::b<2> >(float*, int)"}) {
    EXPECT_EQ(function_in(name), "scale");
  }
  EXPECT_TRUE(fits_any("void at::native::softmax_warp_forward<float>(float*)", {"softmax_*"}));
  EXPECT_FALSE(fits_any("void rescale(float*)", {"scale"}));
}

}  // namespace
}  // namespace warpsmith::campaign::files_test
