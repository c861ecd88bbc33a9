#include <fmt/core.h>

#include <sstream>

#include "agents/llm/provider_kinds.hpp"
#include "agents/llm/wording.hpp"
#include "harness/base/process.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

/// The whole text if that is a program, so that its path may hold spaces; else a program and its arguments.
std::vector<std::string> arguments_in(const std::string& text) {
  if (find_program(text)) return {text};
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  if (words.empty() || !find_program(words[0])) {
    throw InputError(
        fmt::format("cannot find the program `{}`, or it is not executable\nhelp: name one on PATH, or "
                    "give a path, as in command/./answer or command//opt/bin/answer",
                    text));
  }
  return words;
}

/// Made for each call, so that the keys of models that were set up later are left out too.
Environment environment_of(const Prompt& prompt) {
  const std::string role_entry = "WARPSMITH_ROLE=";
  Environment entries = current_environment();
  std::erase_if(entries, [&](const std::string& entry) { return is_secret(entry) || entry.starts_with(role_entry); });
  entries.push_back(role_entry + prompt.role);
  return entries;
}

class CommandProvider : public Provider {
 public:
  explicit CommandProvider(const ProviderSpec& spec) : choice_(spec.choice), arguments_(arguments_in(spec.name)) {}

  std::optional<Reply> ask(const Prompt& prompt, std::stop_token stop) override {
    if (stop.stop_requested()) return std::nullopt;
    const Limits& limits = choice_.limits;
    const Seconds time_limit = limits.call.value_or(limits.total);
    const ProcessResult result = run_process(
        {arguments_, environment_of(prompt)},
        {.input = prompt_text(prompt), .time_limit = time_limit, .max_output = limits.reply_bytes + 1, .stop = stop});

    if (result.status != 0 && stop.stop_requested()) return std::nullopt;
    if (result.output.size() > limits.reply_bytes) fail(oversize_text("the reply", limits.reply_bytes), result);
    if (result.timed_out && limits.call) throw OneCallFailed(overdue_text(choice_));
    if (result.timed_out) fail(fmt::format("it took over {:g} s", time_limit.count()), result);
    if (result.status < 0) fail(fmt::format("it was ended by signal {}", -result.status), result);
    if (result.status > 0) fail(fmt::format("it exited with status {}", result.status), result);
    return Reply{.text = code_without_keys(plain_text(result.output))};
  }

  [[nodiscard]] std::optional<double> worst_cost_usd(const Prompt& /*prompt*/) const override { return std::nullopt; }

 private:
  [[noreturn]] void fail(const std::string& problem, const ProcessResult& result) const {
    constexpr std::size_t shown = 400;
    const std::string errors = message_without_keys(result.errors);
    const std::string last_words = excerpt(errors.substr(std::max(errors.size(), shown) - shown));
    throw EnvironmentError(
        fmt::format("{} gave no reply: {}{}\nhelp: the program must read the prompt on standard input, print the reply "
                    "and exit with 0",
                    choice_.model, problem, last_words.empty() ? "" : "\n  " + last_words));
  }

  const ModelChoice choice_;
  const std::vector<std::string> arguments_;
};

}  // namespace

std::unique_ptr<Provider> make_command_provider(const ProviderSpec& spec) {
  return std::make_unique<CommandProvider>(spec);
}

}  // namespace warpsmith::llm
