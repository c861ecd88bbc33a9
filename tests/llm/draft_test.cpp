#include "agents/llm/purse.hpp"
#include "agents/roles/task_draft.hpp"
#include "tests/llm/http_fixture.hpp"

namespace warpsmith::llm::draft_test {
namespace {

using namespace http_fixture;
using testing::HasSubstr;

TEST_F(Http, ADraftDrawsOnTheCommandsPurseAndIsNotAskedAgainAfterARefusal) {
  const ScriptedServer server(script({json_response(400, R"({"error":{"code":"cyber_policy"}})")}));
  const Inference known;
  Purse purse(10);
  const agents::DraftResult result = agents::draft_task({.inference = known, .purse = &purse},
                                                        *make_provider(choice("openai/gpt-6-luna", server)), {});
  EXPECT_THAT(result.problem, HasSubstr("cyber_policy"));
  EXPECT_EQ(server.requests().size(), 1);
  EXPECT_GT(purse.spent_usd(), 0);
}

}  // namespace
}  // namespace warpsmith::llm::draft_test
