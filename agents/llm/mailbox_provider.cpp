#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>

#include "agents/llm/provider_kinds.hpp"
#include "agents/llm/retry.hpp"
#include "agents/llm/wording.hpp"
#include "harness/base/pause.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

namespace fs = std::filesystem;

constexpr Seconds poll_interval{0.05};

[[noreturn]] void fail_to_use(const Path& folder) {
  throw EnvironmentError(fmt::format("cannot use {} as a mailbox: {}", folder.string(), std::strerror(errno)));
}

/// The number that the name of one of the mailbox's files starts with, else 0.
std::int64_t number_of(const std::string& name) {
  if (!name.ends_with(".prompt.md") && !name.ends_with(".reply.md") && !name.ends_with(".withdrawn")) return 0;
  int number = 0;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

/// Linux grants a read lease only on a file that nobody has open for writing. It grants none on another user's file
/// or on some network file systems, where the answer is then no.
bool is_open_for_writing(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // A writer that comes during the lease raises a signal; unlike the default one, this one is ignored.
  fcntl(file.number(), F_SETSIG, SIGURG);
  if (fcntl(file.number(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  fcntl(file.number(), F_SETLEASE, F_UNLCK);
  return false;
}

/// How long a reply must stay the same to count as complete, since it may be written in several goes.
Seconds time_to_settle(std::string_view text) {
  int fences = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    fences += trim(text.substr(start, end - start)).starts_with("```") ? 1 : 0;
  }
  return Seconds(fences % 2 == 0 ? 0.3 : 5);
}

/// The locked file keeps the last number, since whoever answers may move away the files of a call that still waits.
std::int64_t take_number(const Path& folder, const Descriptor& lock) {
  std::int64_t last = 0;
  if (pread(lock.number(), &last, sizeof last, 0) != sizeof last || last < 0 || last > INT32_MAX) last = 0;
  for (const auto& entry : fs::directory_iterator(folder)) last = std::max(last, number_of(entry.path().filename()));
  ++last;
  if (pwrite(lock.number(), &last, sizeof last, 0) < 0) fail_to_use(folder);
  return last;
}

/// A prompt in the folder. Unless it was answered, destruction withdraws it.
class OpenPrompt {
 public:
  OpenPrompt(const Path& folder, const Prompt& prompt) {
    std::error_code reported_below;
    fs::create_directories(folder, reported_below);
    // Threads and processes alike take turns to choose a number.
    const Descriptor lock(open((folder / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    while (lock.number() < 0 || flock(lock.number(), LOCK_EX) != 0) {
      if (errno != EINTR) fail_to_use(folder);
    }
    stem_ = folder / fmt::format("{:04}-{}", take_number(folder, lock), prompt.role);
    write_file(prompt_file(), prompt_text(prompt));
  }
  OpenPrompt(const OpenPrompt&) = delete;
  OpenPrompt& operator=(const OpenPrompt&) = delete;

  /// The file keeps its number, so that a late reply cannot be taken for that of another prompt.
  ~OpenPrompt() {
    std::error_code ignored;
    if (!is_answered_) fs::rename(prompt_file(), stem_ + ".withdrawn", ignored);
  }

  [[nodiscard]] std::string prompt_file() const { return stem_ + ".prompt.md"; }
  [[nodiscard]] std::string reply_file() const { return stem_ + ".reply.md"; }
  void mark_answered() { is_answered_ = true; }

 private:
  std::string stem_;
  bool is_answered_ = false;
};

class MailboxProvider : public Provider {
 public:
  explicit MailboxProvider(const ProviderSpec& spec)
      : choice_(spec.choice), folder_(fs::absolute(spec.name).lexically_normal()) {
    if (std::error_code absent; fs::exists(folder_, absent) && !fs::is_directory(folder_)) {
      throw InputError(
          fmt::format("{} is not a folder\nhelp: name a folder, new or old, after mailbox/", folder_.string()));
    }
  }

  std::optional<Reply> ask(const Prompt& prompt, std::stop_token stop) override {
    if (stop.stop_requested()) return std::nullopt;
    OpenPrompt open_prompt(folder_, prompt);
    choice_.notify(fmt::format("waiting for {} (the prompt is {})", open_prompt.reply_file(),
                               Path(open_prompt.prompt_file()).filename().string()));
    std::string seen;
    const auto began = Clock::now();
    auto last_change = began;
    while (pause(poll_interval, stop)) {
      if (std::string text = look_at(open_prompt.reply_file()); text.empty() || text != seen) {
        seen = std::move(text);
        last_change = Clock::now();
      } else if (Clock::now() - last_change >= time_to_settle(seen)) {
        open_prompt.mark_answered();
        return Reply{.text = code_without_keys(plain_text(seen))};
      }
      if (choice_.limits.call && Clock::now() - began > *choice_.limits.call)
        throw OneCallFailed(overdue_text(choice_));
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<double> worst_cost_usd(const Prompt& /*prompt*/) const override { return std::nullopt; }

 private:
  /// Empty while the file is absent or being written.
  [[nodiscard]] std::string look_at(const Path& file) const {
    std::error_code absent;
    if (!fs::is_regular_file(file, absent) || is_open_for_writing(file)) return {};
    if (const std::size_t most = choice_.limits.reply_bytes; fs::file_size(file, absent) > most && !absent) {
      throw EnvironmentError(oversize_text(file.string(), most) + "\nhelp: write only the answer to the prompt there");
    }
    try {
      return read_file(file, choice_.limits.reply_bytes);
    } catch (const InputError& error) {
      if (!fs::exists(file, absent)) return {};  // Editors save by removing and renaming.
      throw EnvironmentError(error.what());
    }
  }

  const ModelChoice choice_;
  const Path folder_;
};

}  // namespace

std::unique_ptr<Provider> make_mailbox_provider(const ProviderSpec& spec) {
  return std::make_unique<MailboxProvider>(spec);
}

}  // namespace warpsmith::llm
