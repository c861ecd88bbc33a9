#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "knowledge_base/exchange.hpp"
#include "knowledge_base/sketch.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/knowledge_base/store.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::kb_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Kb : public testing::Test {
 public:
  Kb() {
    store_fixture::Store store;
    Situation scaling = store_fixture::here;
    scaling.sketch = sketch_of_code(scale_kernel);
    const RunId run = store.add(
        {.situation = scaling, .technique = "vector loads", .won = true, .gain = 2, .diff = "+float4 open;\n"}, "open");
    store.add_winner(run, "open", "void open() {}\n");
    const Situation products{"sm_80", "gemm", "f16", "compute", "measured"};
    store.add_winner(
        store.add({.situation = products, .technique = "hush", .gain = 1.1, .diff = "+secret\n"}, "secret"), "secret",
        "void secret() {}\n");
    write_file(program.folder() / "à nous.json",
               json_text(experience_to_json({store.knowledge.trials({}), store.knowledge.winners({}, -1)})));
  }

  void import_ours() const { EXPECT_EQ(program.json({"kb", "import", "à nous.json"})["trials"]["new"], 2); }

  [[nodiscard]] std::vector<std::string> lessons(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "kb");
    const Json object = program.json(arguments);
    std::vector<std::string> names;
    for (const Json& lesson : object.at("lessons")) names.push_back(lesson.at("technique"));
    return names;
  }

  [[nodiscard]] std::string refusal(const std::vector<std::string>& arguments) const {
    return program.json(arguments, 2)["error"]["message"];
  }

  ProgramRunner program;
};

TEST_F(Kb, StartsWithThePlaybookAndMakesNoFileUntilItLearns) {
  EXPECT_THAT(program.run({"kb", "list"}).output, AllOf(HasSubstr("vector loads"), HasSubstr("No lessons yet")));
  EXPECT_THAT(program.run({"kb", "show", "float4", "loads"}).output,
              AllOf(HasSubstr("Backfires"), HasSubstr("make_float4")));
  write_file(program.folder() / "bad.json", "{}");
  EXPECT_THAT(refusal({"kb", "import", "à nous.json", "bad.json"}), HasSubstr("bad.json is not an export"));
  EXPECT_FALSE(std::filesystem::exists(program.home() / "data/knowledge.sqlite"));
}

TEST_F(Kb, ListsShowsAndSearches) {
  import_ours();
  EXPECT_THAT(lessons({"list"}), ElementsAre("hush", "vector loads"));
  EXPECT_THAT(lessons({"list", "--category", "MatMul", "--dtype", "half"}), ElementsAre("hush"));
  EXPECT_THAT(lessons({"list", "--architecture", "sm_90", "--basis", "Modeled"}), ElementsAre("vector loads"));
  EXPECT_EQ(program.json({"kb", "list", "--limit", "1"})["truncated"], true);
  expect_released_fields("kb list", program.json({"kb", "list"}));
  EXPECT_THAT(lessons({"search", "SECRET", "gemm"}), ElementsAre("hush"));
  EXPECT_THAT(lessons({"search", "wide loads"}), ElementsAre("vector loads"));
  EXPECT_THAT(lessons({"search", "%' OR 1=1; --"}), IsEmpty());
  write_file(program.folder() / "mine.cu", replace_all(scale_kernel, "factor", "alpha"));
  EXPECT_THAT(lessons({"search", "mine.cu"}), ElementsAre("vector loads"));
  write_file(program.folder() / "mine.cu", "__global__ void naiveMatmul() { __syncthreads(); }");
  EXPECT_THAT(lessons({"search", "mine.cu"}), ElementsAre("hush"));

  const std::string id = program.json({"kb", "list", "--task", "open"})["lessons"][0]["id"].dump();
  EXPECT_THAT(program.run({"kb", "show", id}).output,
              AllOf(HasSubstr("won 1 of 1 try, mean 2.00× (modelled)"), HasSubstr("+float4 open;")));
  EXPECT_THAT(program.run({"kb", "show", "open-1"}).output, HasSubstr("void open() {}"));
  expect_released_fields("kb show", program.json({"kb", "show", id}));
  EXPECT_THAT(refusal({"kb", "show", "999"}), HasSubstr("there is no lesson"));
  EXPECT_THAT(refusal({"kb", "serch", "x"}), HasSubstr("did you mean `search`"));
  EXPECT_THAT(refusal({"kb", "list", "--kind", "repairs"}), HasSubstr("did you mean `repair`"));
}

TEST_F(Kb, ExportsAllButOneTaskForAnotherMachine) {
  import_ours();
  const std::string file = program.folder() / "shared.json";
  const Json exported = program.json({"kb", "export", file, "--except-task", "secret"});
  expect_released_fields("kb export", exported);
  EXPECT_EQ(exported.at("winners"), 1);
  EXPECT_THAT(read_file(file), Not(HasSubstr("secret")));
  const ProgramRunner theirs;
  EXPECT_EQ(theirs.json({"kb", "import", file})["trials"]["new"], 1);
  EXPECT_EQ(theirs.json({"kb", "import", file})["trials"]["new"], 0);
  expect_released_fields("kb import", theirs.json({"kb", "import", file}));
  EXPECT_EQ(theirs.run({"kb", "export"}).output, read_file(file));

  EXPECT_THAT(program.run({"kb", "export", file, "--except-task", "secrte"}).errors, HasSubstr("leaves out nothing"));
  write_file(file, "my notes");
  EXPECT_THAT(refusal({"kb", "export", file}), HasSubstr("is not an export"));
  EXPECT_EQ(read_file(file), "my notes");
}

}  // namespace
}  // namespace warpsmith::kb_test
