#include "src/cli/console.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "src/files/json_file.hpp"

namespace warpsmith::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

bool put(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

/// The number of a closed stream would go to the next file that is opened, and our output into that file.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) return;
  }
}

/// Text from a model or a source file must not steer the terminal.
std::string harmless(std::string_view text) {
  std::string shown(text);
  std::erase_if(shown, [](char c) { return (c >= 0 && c < ' ' && c != '\n' && c != '\t') || c == '\x7f'; });
  return shown;
}

bool is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && kind != nullptr && std::string_view(kind) != "dumb";
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

}  // namespace

Console::Console(bool json) : json_(json), live_(is_terminal()) { fill_closed_streams(); }

void Console::set_quiet(bool quiet) {
  quiet_ = quiet;
  live_ = live_ && !quiet;
}

void Console::write_above_status(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  std::string redraw = std::string(live_ ? erase_line : "") + harmless(text);
  if (!status_.empty()) redraw += column(harmless(status_), terminal_width() - 1);
  put(stderr, redraw);
}

void Console::progress(std::string_view line) {
  if (!quiet_) write_above_status(fmt::format("{}\n", line));
}

void Console::status(std::string line) {
  if (!live_) return;
  {
    const std::scoped_lock lock(mutex_);
    status_ = std::move(line);
  }
  write_above_status("");
}

void Console::warn(std::string_view message) { write_above_status(fmt::format("warning: {}\n", message)); }

bool Console::print_once(const Json& object, std::string_view text) {
  status("");
  return has_printed_.exchange(true) || put(stdout, json_ ? json_text(object, 2) + "\n" : harmless(text));
}

void Console::result(const Json& object, std::string_view text) {
  if (print_once(object, text) || errno == EPIPE) return;
  throw EnvironmentError(std::string("cannot write to standard output: ") + std::strerror(errno));
}

void Console::error(std::string_view message) {
  static_cast<void>(print_once(error_object(message), ""));
  write_above_status(fmt::format("error: {}\n", message));
}

}  // namespace warpsmith::cli
