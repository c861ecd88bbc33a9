#include "src/cli/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace warpsmith::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

void put(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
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

Console::Console(bool json) : json_(json), live_(is_terminal()) {}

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

void Console::result(const Json& object, std::string_view text) {
  status("");
  put(stdout, json_ ? json_text(object, 2) + "\n" : harmless(text));
}

void Console::error(std::string_view message) {
  result({{"format", 1}, {"error", {{"message", message}}}}, "");
  write_above_status(fmt::format("error: {}\n", message));
}

std::string column(std::string_view text, std::size_t width) {
  const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  const auto length = static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
  if (length <= width) return std::string(text) + std::string(width - length, ' ');
  std::size_t end = 0;
  for (std::size_t kept = 0; !starts_character(text[end]) || ++kept < width;) ++end;
  return std::string(text.substr(0, end)) + "…";
}

}  // namespace warpsmith::cli
