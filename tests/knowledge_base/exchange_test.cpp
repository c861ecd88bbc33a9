#include "knowledge_base/exchange.hpp"

#include "harness/base/error.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "tests/knowledge_base/store.hpp"
#include "tests/support/scratch_task.hpp"

#include <nlohmann/json.hpp>

namespace warpsmith::exchange_test {
namespace {

using namespace store_fixture;
using testing::HasSubstr;

std::string exported(const Store& store, bool has_code = true) {
  Experience experience{store.knowledge.trials({}), store.knowledge.winners({}, -1)};
  if (!has_code) experience.leave_out_code();
  return json_text(experience_to_json(experience), 1);
}

MergeCounts take_in(Store& store, const std::string& text) {
  return store.knowledge.merge(read_experience(text, "theirs.json"));
}

class Exchange : public testing::Test {
 public:
  Exchange() {
    best = ours.add({.situation = here,
                     .technique = "vector loads",
                     .symptom = "secret symptom",
                     .won = true,
                     .gain = 2,
                     .diff = "+secret(\"café\");\n",
                     .verdict = "correct",
                     .advice = "secret advice"});
    ours.add({.situation = here, .technique = "tiling", .diff = "+secret\n", .verdict = "race"});
    ours.add_winner(best, "t", "void secret() {}\n");
  }

  Store ours;
  Store theirs;
  RunId best;
};

TEST_F(Exchange, CarriesEverythingAndASecondImportChangesNothing) {
  const std::string text = exported(ours);
  MergeCounts counts = take_in(theirs, text);
  EXPECT_EQ(std::pair(counts.new_trials, counts.new_winners), std::pair(2, 1));
  EXPECT_EQ(exported(theirs), text);
  EXPECT_EQ(theirs.recall().at(0).diff, "+secret(\"café\");\n");

  for (Store* store : {&theirs, &ours}) {
    counts = take_in(*store, "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n"));
    EXPECT_EQ(std::tuple(counts.known_trials, counts.updated_trials, counts.known_winners), std::tuple(2, 0, 1));
    EXPECT_EQ(exported(*store), text);
  }
}

TEST_F(Exchange, TwoMachinesWithTheSameRunNamesAddUpAndAgree) {
  ASSERT_EQ(theirs.add_gain("float4 loads", 8), best);
  const std::string from_us = exported(ours);
  take_in(ours, exported(theirs));
  take_in(theirs, from_us);
  EXPECT_EQ(describe_evidence(ours.recall().at(0)), "won 2 of 2 tries, mean 4.00× (modelled)");
  EXPECT_EQ(exported(ours), exported(theirs));
}

TEST_F(Exchange, AWithdrawalTravelsAndAnOlderFileDoesNotUndoIt) {
  const std::string older = exported(ours);
  take_in(theirs, older);
  ours.knowledge.withdraw_trials(best, 0);
  EXPECT_EQ(take_in(theirs, exported(ours)).updated_trials, 1);
  take_in(theirs, older);
  EXPECT_THAT(theirs.recall(), testing::Each(testing::Field(&Lesson::wins, 0)));
}

TEST_F(Exchange, FiguresCanTravelWithoutCodeAndTheCodeCanFollow) {
  const std::string bare = exported(ours, false);
  EXPECT_THAT(bare, testing::Not(HasSubstr("secret")));
  take_in(theirs, bare);
  EXPECT_EQ(theirs.recall().at(0).mean_gain, 2);
  EXPECT_EQ(take_in(theirs, exported(ours)).updated_trials, 2);
  take_in(theirs, bare);
  EXPECT_EQ(exported(theirs), exported(ours));
}

TEST_F(Exchange, AFileThatAShellSavedAsUtf16IsTheSame) {
  take_in(theirs, Encoding(std::string("\xFF\xFE{\0", 4)).encode("\xEF\xBB\xBF" + exported(ours)));
  EXPECT_EQ(exported(theirs), exported(ours));
}

TEST_F(Exchange, ALargeImportIsTakenWhole) {
  Experience many;
  for (int i = 0; i < 1001; ++i) {
    many.trials.push_back({.situation = here, .technique = "tiling", .id = content_hash({std::to_string(i)})});
  }
  EXPECT_EQ(theirs.knowledge.merge(many).new_trials, 1001);
  EXPECT_EQ(theirs.recall().at(0).tries, 1001);
}

TEST_F(Exchange, ABadFileIsRefusedWithThePlace) {
  const std::string text = exported(ours);
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  const std::vector<std::pair<std::string, std::string>> faults{
      {"", "theirs.json is not an export"},
      {R"({"format": 1})", "is not an export"},
      {text.substr(0, text.size() / 2), "is damaged: parse error at line"},
      {edited(text, R"("format": 1)", R"("format": 2)"), "newer warpsmith"},
      {edited(text, R"("gain": 2.0)", R"("gain": -2)"), "lessons[1].trials[0].gain must be a number"},
      {edited(text, R"("gain": 2.0)", R"("gain": 0.5)"), "won must be false"},
      {edited(text, R"("gain": 2.0)", R"("gain": )" + deep), "is nested over 64 deep"},
      {edited(text, "modelled", "guessed"), "lessons[0].basis must be one of: measured, modelled"},
      {edited(text, R"("sketch": "")", R"("sketch": "xyz")"), "sketch must be"},
      {edited(text, R"("code")", R"("kode")"), "winners[0].code is missing"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { take_in(theirs, fault.first); }, testing::ThrowsMessage<InputError>(HasSubstr(fault.second)));
  }
  EXPECT_TRUE(theirs.knowledge.trials({}).empty());
}

}  // namespace
}  // namespace warpsmith::exchange_test
