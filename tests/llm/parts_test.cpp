#include "agents/llm/document.hpp"
#include "agents/llm/endpoint.hpp"
#include "agents/llm/event_stream.hpp"
#include "agents/llm/provider_kinds.hpp"
#include "agents/llm/retry.hpp"
#include "tests/llm/support.hpp"

namespace warpsmith::llm::parts_test {
namespace {

using namespace std::chrono;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(EventStream, GivesTheSameEventsWhereverTheBytesAreCut) {
  const std::string_view bytes =
      "\xEF\xBB\xBF"
      "data: one\n\n: keep-alive\n\nevent: named\r\nid: 4\r\ndata:two\r\ndata: lines\r\n\r\n"
      "event: no data\n\ndata: three\r\rdata: unfinished\n";
  const std::vector<ServerEvent> expected{{"", "one"}, {"named", "two\nlines"}, {"", "three"}};
  for (std::size_t cut = 0; cut <= bytes.size(); ++cut) {
    EventStream stream;
    std::vector<ServerEvent> events = stream.feed(bytes.substr(0, cut));
    std::ranges::copy(stream.feed(bytes.substr(cut)), std::back_inserter(events));
    EXPECT_TRUE(events == expected) << "cut at " << cut;
  }
}

TEST(Document, ReadsWhatIsMissingOrOfAnotherTypeAsEmpty) {
  const Document json = Document::parse(R"({"list":[1],"text":"a","minus":-1,"huge":1e300})").value();
  EXPECT_EQ(json.text("text"), "a");
  EXPECT_EQ(json.count("list/0"), 1);
  for (const char* path : {"list", "list/1", "list/name", "text/0", "minus", "huge", "absent/0"}) {
    EXPECT_EQ(json.count(path), std::nullopt) << path;
    EXPECT_EQ(json.text(path), "") << path;
  }
}

/// The seconds waited before giving up, if every attempt fails at once.
double total_wait(FaultKind kind, bool has_answered) {
  RetryPolicy policy({}, 1);
  FailedAttempt attempt{kind};
  while (const auto wait = policy.wait_after(attempt, has_answered)) {
    EXPECT_LE(wait->count(), 60);
    attempt.since_first_failure += *wait;
  }
  return attempt.since_first_failure.count();
}

TEST(RetryPolicy, IsPatientWithAnOutageButNotWithAMistake) {
  EXPECT_NEAR(total_wait(FaultKind::unreachable, false), 1.5, 0.5);
  EXPECT_NEAR(total_wait(FaultKind::transient, false), 20, 10);
  EXPECT_NEAR(total_wait(FaultKind::rate_limit, false), 870, 30);
  EXPECT_NEAR(total_wait(FaultKind::unreachable, true), 870, 30);
  EXPECT_NEAR(total_wait(FaultKind::transient, true), 870, 30);
  EXPECT_EQ(total_wait(FaultKind::no_money, true), 0);
}

const CalendarTime noon = sys_days(2026y / 12 / 20) + 12h;

double cost(const std::string& model, const Usage& usage, CalendarTime when = noon) {
  return Catalog::load().price_of("compatible", model).value().cost_usd(usage, when);
}

TEST(Price, FollowsThePromptsLengthTheDateAndTheHour) {
  EXPECT_DOUBLE_EQ(cost("gpt-6.2-sol", {272000, 0, 0, 1000}), 0.544 + 0.01);
  EXPECT_DOUBLE_EQ(cost("gpt-6.2-sol", {272000, 1000, 0, 1000}), 2 * (0.544 + 0.0001) + 0.015);
  const Usage million{.output_tokens = 1000000};
  EXPECT_DOUBLE_EQ(cost("gemini-3.8-flash", million, sys_days(2027y / 1 / 1) - 1s), 3.75);
  EXPECT_DOUBLE_EQ(cost("gemini-3.8-flash", million, sys_days(2027y / 1 / 1)), 7.5);
  EXPECT_DOUBLE_EQ(cost("deepseek-flash", million, noon), 0.6);
  EXPECT_DOUBLE_EQ(cost("deepseek-flash", million, noon - 3h), 1.2);
}

TEST(Price, TheWorstCaseCoversEveryUseOfTheCacheAtEveryHour) {
  for (const auto& [name, price] : Catalog::load().prices) {
    const double worst = price.worst_cost_usd(150000, 16000, noon);
    for (const Usage& usage : {Usage{150000, 0, 0, 16000}, Usage{0, 150000, 0, 16000}, Usage{0, 0, 150000, 16000}}) {
      EXPECT_GE(worst, std::max(price.cost_usd(usage, noon), price.cost_usd(usage, noon + 14h))) << name;
    }
  }
}

TEST(Catalog, TheUsersPricesAddToTheShippedOnes) {
  const OwnCatalog own(
      "\xEF\xBB\xBF[prices]\r\n\"ollama/Mine\" = { input = 0, output = 0 }\r\ngpt-6-luna = { input = 1, output = 3 }");
  const Catalog catalog = Catalog::load();
  EXPECT_EQ(catalog.price_of("ollama", "mine")->output, 0);
  EXPECT_EQ(catalog.price_of("openai", "gpt-6-luna")->cache_read, 1);
  EXPECT_EQ(catalog.price_of("openai", "gpt-6.2-sol")->output, 10);
  EXPECT_FALSE(catalog.price_of("openai", "mine"));
  EXPECT_FALSE(catalog.price_of("ollama", "deepseek-flash"));
}

TEST(Catalog, AMistakeInTheUsersFileIsPointedAt) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"providers.x = { wire = 'mesages' }", "did you mean `messages`?"},
      {"providers.x = { base_ulr = 'a' }", "did you mean `base_url`?"},
      {"providers.x = { base_url = 'a' }", "`wire` is missing"},
      {"prices.x = { input = -1, output = 1 }", "`input` must be zero or more"},
      {"prices.x = { input = 1, output = 1, as_of = 'May' }", "`as_of` is not a date"},
      {"providers.x = { wire = 'chat', fallback = 'y' }", "unknown provider `y`"},
      {"providers.Mailbox = { wire = 'chat' }", "`mailbox` is built in"},
      {"format = 2", "upgrade warpsmith"}};
  for (const auto& [text, message] : cases) {
    const OwnCatalog own(text);
    EXPECT_THAT([] { return Catalog::load(); },
                testing::ThrowsMessage<InputError>(AllOf(HasSubstr(message), HasSubstr("models.toml:1"))));
  }
}

TEST(Catalog, EachProviderIsInTheHelpAndTheManual) {
  const std::string manual = read_file(WARPSMITH_SOURCE_DIR "/docs/models.md");
  std::vector<std::string> names;
  for (const auto& [name, preset] : Catalog::shipped().presets) names.push_back(name);
  for (const LocalProvider& local : local_providers) names.emplace_back(local.name);
  for (const std::string& name : names) {
    EXPECT_THAT(list_providers(), HasSubstr(name + "/"));
    EXPECT_THAT(manual, HasSubstr("`" + name + "/"));
  }
  EXPECT_THAT(failure_of<InputError>({.model = "replay/run-1"}), HasSubstr("only for `optimize`"));
}

Endpoint endpoint(const std::string& provider, const std::string& base_url = "") {
  return Endpoint::resolve(Catalog::load().presets.at(provider), {.base_url = base_url});
}

TEST(Endpoint, TakesTheFlagThenTheVariableThenThePreset) {
  const Variable key("ANTHROPIC_AUTH_TOKEN", "token");
  EXPECT_EQ(endpoint("anthropic").url, "https://api.anthropic.com/v1/messages");
  EXPECT_EQ(endpoint("anthropic").key, "token");
  const Variable base("ANTHROPIC_BASE_URL", "http://localhost:1/gateway/");
  EXPECT_EQ(endpoint("anthropic").url, "http://localhost:1/gateway/v1/messages");
  EXPECT_EQ(endpoint("anthropic", "http://localhost:2/v1").url, "http://localhost:2/v1/messages");
}

TEST(Endpoint, CompletesAUrlAsItsWriterMeantIt) {
  EXPECT_EQ(endpoint("compatible", "http://localhost:1").url, "http://localhost:1/chat/completions");
  EXPECT_EQ(endpoint("compatible", "http://localhost/v1/chat/completions?v=2").url,
            "http://localhost/v1/chat/completions?v=2");
  EXPECT_EQ(endpoint("llama.cpp").url, "http://localhost:8080/v1/chat/completions");
  EXPECT_EQ(endpoint("vllm", "https://localhost").url, "https://localhost/v1/chat/completions");
  const Variable host("OLLAMA_HOST", "127.0.0.2");
  EXPECT_EQ(endpoint("ollama").url, "http://127.0.0.2:11434/v1/chat/completions");
}

TEST(Endpoint, EachVendorHasItsAddressAndItsKey) {
  const std::vector<std::tuple<std::string, const char*, std::string>> rows{
      {"openai", "OPENAI_API_KEY", "https://api.openai.com/v1/responses"},
      {"openai-chat", "OPENAI_API_KEY", "https://api.openai.com/v1/chat/completions"},
      {"openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1/chat/completions"},
      {"deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com/chat/completions"},
      {"gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions"},
      {"vllm", "VLLM_API_KEY", "http://localhost:8000/v1/chat/completions"},
      {"ollama", "OLLAMA_API_KEY", "http://localhost:11434/v1/chat/completions"}};
  for (const auto& [provider, variable, url] : rows) {
    const Variable key(variable, "made-up");
    EXPECT_EQ(endpoint(provider).url, url);
    EXPECT_EQ(endpoint(provider).key, "made-up");
    EXPECT_EQ(endpoint("llama.cpp").key, "");
  }
}

TEST(Endpoint, AUrlIsShownWithoutItsSecrets) {
  EXPECT_EQ(url_without_secrets("https://me:p@ss@host:1/a@b?key=k"), "https://host:1/a@b");
  EXPECT_EQ(url_without_secrets("me:pass@host"), "host");
  EXPECT_EQ(url_without_secrets("http://host/v1"), "http://host/v1");
}

TEST(MakeProvider, SaysWhatIsWrongWithAChoiceAndNeverShowsAKey) {
  const Variable broken("TEST_BROKEN", "secret\nsecret");
  const std::vector<std::pair<ModelChoice, std::string>> cases{
      {{.model = "gpt-6-luna"}, "write PROVIDER/NAME"},
      {{.model = "openai/"}, "write PROVIDER/NAME"},
      {{.model = "antropic/m"}, "did you mean `anthropic`?"},
      {{.model = "anthropic/m"}, "set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN"},
      {{.model = "compatible/m"}, "add --base-url"},
      {{.model = "compatible/m", .base_url = "file:///secret"}, "must start with http://"},
      {{.model = "compatible/m", .base_url = "localhost:8000"}, "must start with http://"},
      {{.model = "ollama/m", .api_key_env = "TEST_UNSET"}, "set TEST_UNSET"},
      {{.model = "ollama/m", .api_key_env = "sk-secret"}, "not the key itself"},
      {{.model = "ollama/m", .api_key_env = "AIzaSy0123456789secret0123"}, "not the key itself"},
      {{.model = "ollama/m", .api_key_env = "TEST_BROKEN"}, "holds a line break"},
      {{.model = "ollama/m", .max_output_tokens = 0}, "1 or more"},
      {{.model = "command/no-such-program"}, "cannot find the program"},
      {{.model = "mailbox//dev/null"}, "is not a folder"}};
  for (const auto& row : cases) {
    EXPECT_THAT([&] { return make_provider(row.first); },
                testing::ThrowsMessage<InputError>(AllOf(HasSubstr(row.second), Not(HasSubstr("secret")))));
  }
}

}  // namespace
}  // namespace warpsmith::llm::parts_test
