#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

#include "harness/base/error.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {

/// The message of what `attempt` throws, or "accepted".
template <class Error = InputError, class Attempt>
std::string refusal_of(Attempt attempt) {
  try {
    static_cast<void>(attempt());
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

/// As Notepad and PowerShell save it, from Latin-1.
inline std::string in_utf16(std::string_view latin1, bool is_big_endian = false) {
  std::string saved = is_big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char letter : replace_all(latin1, "\n", "\r\n"))
    saved += is_big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return saved;
}

/// Each way in which people save a text, which is given in Latin-1.
inline std::vector<std::string> as_people_save(const std::string& latin1) {
  const std::string utf8 = as_utf8(latin1);
  return {utf8,
          latin1,
          std::string(byte_order_mark) + replace_all(utf8, "\n", "\r\n"),
          replace_all(utf8, "\n", "\r"),
          utf8.substr(0, utf8.size() - 1),
          in_utf16(latin1),
          in_utf16(latin1, true),
          in_utf16(latin1).substr(2)};
}

}  // namespace warpsmith
