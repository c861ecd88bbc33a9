#include "harness/base/json_lines.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {

std::optional<std::string> LineReader::next(const std::stop_token& stop) {
  std::string line;
  for (bool has_more = true; !stop.stop_requested();) {
    const std::size_t end = unread_.find('\n');
    line.append(unread_, 0, std::min(end, longest_line - line.size()));
    unread_.erase(0, end == std::string::npos ? end : end + 1);
    if (end == std::string::npos && has_more) {
      has_more = read_more(stop);
      continue;
    }
    if (!trim(line).empty()) return std::string(trim(line));
    if (!has_more) break;
    line.clear();
  }
  return std::nullopt;
}

bool LineReader::read_more(const std::stop_token& stop) {
  constexpr int pause_ms = 100;
  std::array<char, 65536> buffer;
  for (pollfd waiting{descriptor_, POLLIN, 0}; !stop.stop_requested();) {
    if (poll(&waiting, 1, pause_ms) <= 0) continue;
    const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count > 0) unread_.append(buffer.data(), count);
    return count > 0;
  }
  return false;
}

Json parse_json_line(std::string_view line) {
  constexpr int deepest = 100;
  constexpr std::size_t longest_message = 300;
  if (line.size() >= LineReader::longest_line) throw InputError("the line is longer than 16 MiB");
  try {
    return Json::parse(line, [](int depth, Json::parse_event_t, Json&) {
      if (depth > deepest) throw InputError("the line's JSON is nested too deeply");
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError("the line is not JSON: " + std::string(message.substr(message.find("] ") + 2, longest_message)));
  }
}

bool print_json_line(const Json& value) {
  const std::string line = json_text(value) + "\n";
  return std::fwrite(line.data(), 1, line.size(), stdout) == line.size() && std::fflush(stdout) == 0;
}

}  // namespace warpsmith
