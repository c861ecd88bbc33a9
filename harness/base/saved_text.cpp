#include "harness/base/saved_text.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

using namespace std::string_view_literals;

constexpr const char* windows_latin1 = "CP1252";

class Recoder {
 public:
  Recoder(const char* from, const char* to) : state_(iconv_open(to, from)) {
    if (state_ == reinterpret_cast<iconv_t>(-1)) {
      throw EnvironmentError(
          fmt::format("cannot convert text from {} to {}; install the C library's gconv modules", from, to));
    }
  }
  Recoder(const Recoder&) = delete;
  Recoder& operator=(const Recoder&) = delete;
  ~Recoder() { iconv_close(state_); }

  /// Moves the start of `rest` to `result`, up to the first character that cannot be converted. False if there is one.
  bool convert(std::string_view& rest, std::string& result) {
    std::array<char, 4096> buffer;
    for (bool goes_on = true; goes_on && !rest.empty();) {
      char* from = const_cast<char*>(rest.data());
      char* to = buffer.data();
      std::size_t unread = rest.size();
      std::size_t room = buffer.size();
      goes_on = iconv(state_, &from, &unread, &to, &room) != SIZE_MAX || errno == E2BIG;
      result.append(buffer.data(), to);
      rest.remove_prefix(rest.size() - unread);
    }
    return rest.empty();
  }

 private:
  iconv_t state_;
};

/// That of the UTF-8 character which starts the text; 0 if none does.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  const auto continues = [](unsigned char byte) { return (byte & 0xC0) == 0x80; };
  return length > 0 && length <= text.size() && std::ranges::all_of(text.substr(1, length - 1), continues) ? length : 0;
}

std::string_view line_end_at(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  // After a backslash a compiler counts two line ends there, and so must we, to judge the code that it would build.
  if (rest.starts_with("\r\r\n") && !trim(text.substr(0, at)).ends_with('\\')) return rest.substr(0, 3);
  return rest.substr(0, rest.starts_with("\r\n") ? 2 : 1);
}

}  // namespace

Encoding::Encoding(std::string_view saved) {
  std::string zeros;
  for (const char byte : saved.substr(0, 4)) zeros += byte == 0 ? '0' : 'x';
  if (saved.starts_with("\xFF\xFE\0\0"sv)) {
    name_ = "UTF-32LE";
  } else if (saved.starts_with("\0\0\xFE\xFF"sv)) {
    name_ = "UTF-32BE";
  } else if (saved.starts_with("\xFF\xFE") || zeros == "x0x0") {
    name_ = "UTF-16LE";
  } else if (saved.starts_with("\xFE\xFF") || zeros == "0x0x") {
    name_ = "UTF-16BE";
  }
}

std::string Encoding::decode(std::string_view saved) const {
  std::string text;
  std::string_view rest = saved;
  return name_ != nullptr && Recoder(name_, "UTF-8").convert(rest, text) ? text : std::string(saved);
}

std::string Encoding::encode(std::string_view text) const {
  if (name_ == nullptr) return std::string(text);
  const std::string characters = as_utf8(text);
  std::string saved;
  Recoder recoder("UTF-8", name_);
  for (std::string_view rest = characters; !recoder.convert(rest, saved);) rest.remove_prefix(1);
  return saved;
}

std::vector<SavedLine> saved_lines(std::string_view text) {
  std::vector<SavedLine> lines;
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view rest = text.substr(start);
    const std::size_t length =
        std::ranges::find_if(rest, [](char each) { return each == '\n' || each == '\r'; }) - rest.begin();
    lines.push_back({rest.substr(0, length), line_end_at(rest, length)});
    start += length + lines.back().end.size();
  }
  return lines;
}

std::string readable_text(std::string_view saved) {
  std::string decoded = Encoding(saved).decode(saved);
  std::size_t at = decoded.find('\r');
  while (at != std::string::npos && decoded[at + 1] == '\n') at = decoded.find('\r', at + 1);
  if (at == std::string::npos) return decoded;
  std::string text;
  for (const auto& [line, end] : saved_lines(decoded)) {
    text.append(line).append(end == "\r" ? "\n" : end.ends_with("\r\n") ? "\r\n" : end);
  }
  return text;
}

void require_text(std::string_view text, const std::string& file_name) {
  const std::size_t zero = text.find('\0');
  if (zero == std::string_view::npos) return;
  throw InputError(
      fmt::format("{} is not text: line {} holds a zero byte\nhelp: check that it is the file you meant. Unpack it if "
                  "it is compressed, and save it as UTF-8 if a part of it is UTF-16",
                  file_name, std::ranges::count(text.substr(0, zero), '\n') + 1));
}

std::string read_text(const Path& file, std::size_t max_bytes, std::string_view advice) {
  std::string saved;
  try {
    saved = read_file(file, max_bytes);
  } catch (const FileTooLarge& error) {
    throw InputError(fmt::format("{}\nhelp: {}", error.what(), advice));
  }
  std::string text = readable_text(saved);
  require_text(text, file.string());
  return text;
}

std::string as_utf8(std::string_view text) {
  std::string result;
  std::optional<Recoder> recoder;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    result += text.substr(0, length);
    if (length == 0) {
      if (!recoder) recoder.emplace(windows_latin1, "UTF-8");
      if (std::string_view byte = text.substr(0, 1); !recoder->convert(byte, result)) result += "\uFFFD";
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string as_latin1(std::string_view text) {
  std::string result;
  Recoder recoder("UTF-8", windows_latin1);
  while (!recoder.convert(text, result)) {
    const std::size_t length = character_length(text);
    result += length == 0 ? text[0] : '?';
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

}  // namespace warpsmith
