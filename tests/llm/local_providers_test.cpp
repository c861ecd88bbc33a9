#include <fstream>
#include <future>
#include <thread>

#include "tests/llm/support.hpp"

namespace warpsmith::llm::local_providers_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string prompt_as_text = "# System\n\nYou write CUDA.\n\n# User\n\nMake it faster.\n";

class CommandModel : public testing::Test {
 protected:
  [[nodiscard]] ModelChoice script(const std::string& body) const {
    const Path file = folder_.path() / "my modèl; $HOME";
    write_file(file, "#!/bin/sh\n" + body + "\n");
    fs::permissions(file, fs::perms::owner_all);
    return {.model = "command/" + file.string()};
  }

  const TemporaryFolder folder_;
};

TEST_F(CommandModel, ReadsThePromptAndPrintsTheReply) {
  const Reply reply = ask(script("cat; echo noise >&2"));
  EXPECT_EQ(reply.text, prompt_as_text);
  EXPECT_EQ(reply.cost_usd, std::nullopt);
}

TEST_F(CommandModel, TakesArgumentsButNoShellSyntax) {
  EXPECT_EQ(ask({.model = "command/echo  $HOME | cat"}).text, "$HOME | cat\n");
}

TEST_F(CommandModel, MayBeNamedFromTheHomeFolder) {
  const Variable home("HOME", folder_.path());
  EXPECT_EQ(ask({.model = "command/~/" + Path(script("echo found").model).filename().string()}).text, "found\n");
}

TEST_F(CommandModel, HasTheUsersEnvironmentWithTheRoleAndWithoutKeys) {
  const std::array<Variable, 5> variables{{{"OPENAI_API_KEY", "not-for-children"},
                                           {"ANTHROPIC_AUTH_TOKEN", "not-for-children"},
                                           {"TEST_NAMED", "not-for-children"},
                                           {"WARPSMITH_ROLE", "not-for-children"},
                                           {"TEST_SETTING", "kept"}}};
  ModelChoice choice = script("env | grep -e not-for-children -e ^TEST_SETTING= -e ^WARPSMITH_ROLE= | sort");
  choice.api_key_env = "TEST_NAMED";
  EXPECT_EQ(ask(choice).text, "TEST_SETTING=kept\nWARPSMITH_ROLE=coder\n");
}

TEST_F(CommandModel, AKeyThatItPrintsIsBlanked) {
  const Variable key("GEMINI_API_KEY", "made-up-key");
  EXPECT_EQ(ask(script("echo made-up-key")).text, "[key]\n");
  EXPECT_THAT(failure_of(script("echo bad made-up-key >&2; exit 1")), HasSubstr("bad [key]"));
}

TEST_F(CommandModel, AFailureSaysHowTheProgramEnded) {
  EXPECT_THAT(failure_of(script("echo half; echo not logged in >&2; exit 7")),
              AllOf(HasSubstr("status 7"), HasSubstr("not logged in"), Not(HasSubstr("half"))));
  ModelChoice choice = script("sleep 600");
  choice.limits.total = 0.05s;
  EXPECT_THAT(failure_of(choice), HasSubstr("took over 0.05 s"));
  choice = script("yes");
  choice.limits.reply_bytes = 4096;
  EXPECT_THAT(failure_of(choice), HasSubstr("larger than the limit"));
}

TEST_F(CommandModel, MayPrintAsWindowsDoes) {
  EXPECT_EQ(ask(script(R"(printf '\357\273\277one\r\ncaf\351\r\n')")).text, "one\ncaf\xE9\n");
}

/// A call in a thread of its own, which is stopped if the test ends first.
class Call {
 public:
  explicit Call(const ModelChoice& choice, const Prompt& asked = prompt)
      : reply_(std::async(std::launch::async, [choice, asked, stop = stop_.get_token()] {
          return make_provider(choice)->ask(asked, stop);
        })) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { stop(); }

  void stop() { stop_.request_stop(); }
  std::optional<Reply> reply() { return reply_.get(); }

 private:
  std::stop_source stop_;
  std::future<std::optional<Reply>> reply_;
};

bool appears(const Path& file) {
  for (int i = 0; i < 5000 && !fs::exists(file); ++i) std::this_thread::sleep_for(5ms);
  return fs::exists(file);
}

TEST_F(CommandModel, IsEndedByAStopRequest) {
  Call call(script("touch \"${0%/*}/started\"; sleep 600"));
  ASSERT_TRUE(appears(folder_.path() / "started"));
  call.stop();
  EXPECT_FALSE(call.reply());
}

class Mailbox : public testing::Test {
 protected:
  const TemporaryFolder parent_;
  const Path folder_ = parent_.path() / "new boîte";
  ModelChoice choice_{.model = "mailbox/" + folder_.string()};
};

TEST_F(Mailbox, WritesAPromptSaysWhatItWaitsForAndReadsTheReply) {
  std::vector<std::string> notes;
  choice_.notify = [&](const std::string& line) {
    notes.push_back(line);
    write_file(folder_ / "0001-coder.reply.md", "\xEF\xBB\xBFone\r\ntwo");
  };
  EXPECT_EQ(ask(choice_).text, "one\ntwo");
  EXPECT_EQ(read_file(folder_ / "0001-coder.prompt.md"), prompt_as_text);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("waiting for " + (folder_ / "0001-coder.reply.md").string())));
}

TEST_F(Mailbox, WaitsWhileTheReplyIsEmptyOrOpenOrEndsInsideACodeBlock) {
  const Path file = folder_ / "0001-coder.reply.md";
  Call call(choice_);
  ASSERT_TRUE(appears(folder_ / "0001-coder.prompt.md"));
  write_file(file, "");
  std::this_thread::sleep_for(500ms);
  {
    std::ofstream open(file);
    open << "prose\n" << std::flush;
    std::this_thread::sleep_for(500ms);
    open << "```cuda\n";
  }
  std::this_thread::sleep_for(500ms);
  std::ofstream(file, std::ios::app) << "code\n```\n";
  EXPECT_EQ(call.reply()->text, "prose\n```cuda\ncode\n```\n");
}

TEST_F(Mailbox, WithdrawsOnStopAndNeverUsesANumberTwice) {
  write_file(folder_ / "0007-coder.reply.md", "from an earlier run");
  write_file(folder_ / "2026-notes.txt", "");
  for (const char* name : {"0008-coder.prompt.md", "0009-coder.prompt.md"}) {
    Call call(choice_);
    ASSERT_TRUE(appears(folder_ / name));
    call.stop();
    EXPECT_FALSE(call.reply());
    EXPECT_FALSE(fs::exists(folder_ / name));
  }
}

// Each call has its own provider and descriptor, so they share no more than processes would.
TEST_F(Mailbox, CallsAtOnceGetTheirOwnNumbersAndReplies) {
  std::vector<std::unique_ptr<Call>> calls;
  calls.reserve(9);
  for (int i = 0; i < 9; ++i)
    calls.push_back(std::make_unique<Call>(choice_, Prompt{"planner", "", "call " + std::to_string(i)}));
  for (int number = 1; number <= 9; ++number) {
    const std::string stem = folder_ / ("000" + std::to_string(number) + "-planner");
    ASSERT_TRUE(appears(stem + ".prompt.md"));
    write_file(stem + ".reply.md", read_file(stem + ".prompt.md"));
  }
  for (int i = 0; i < 9; ++i) EXPECT_THAT(calls[i]->reply()->text, HasSubstr("call " + std::to_string(i)));
}

TEST_F(Mailbox, ANumberIsNotReusedWhenItsPromptIsMovedAway) {
  const Call first(choice_);
  ASSERT_TRUE(appears(folder_ / "0001-coder.prompt.md"));
  fs::rename(folder_ / "0001-coder.prompt.md", parent_.path() / "claimed");
  const Call second(choice_);
  EXPECT_TRUE(appears(folder_ / "0002-coder.prompt.md"));
}

TEST_F(Mailbox, WithdrawsAPromptAtTheCallsDeadline) {
  choice_.limits.call = 0.01s;
  EXPECT_THAT(failure_of<OneCallFailed>(choice_), HasSubstr("--max-call-time"));
  EXPECT_TRUE(fs::exists(folder_ / "0001-coder.withdrawn"));
}

TEST_F(Mailbox, AReplyPastTheSizeLimitIsAnError) {
  choice_.limits.reply_bytes = 1024;
  choice_.notify = [&](const std::string&) { write_file(folder_ / "0001-coder.reply.md", std::string(2000, 'x')); };
  EXPECT_THAT(failure_of(choice_), HasSubstr("larger than the limit"));
}

}  // namespace
}  // namespace warpsmith::llm::local_providers_test
