#include "src/files/json_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "agents/text_template.hpp"
#include "harness/base/error.hpp"
#include "harness/base/json_bounds.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

Json parse_saved_object(std::string_view saved) {
  std::string text = plain_text(saved);
  if (trim(text).empty()) throw std::invalid_argument("it is empty");
  if (const std::size_t mark = text.find("\n<<<<<<< "); mark != std::string::npos) {
    throw std::invalid_argument(fmt::format("line {} has the mark of a merge conflict",
                                            std::ranges::count(std::string_view(text).substr(0, mark), '\n') + 2));
  }
  if (const std::optional<std::string> excess = json_excess(text)) throw std::invalid_argument("it " + *excess);
  if (valid_utf8(text) != text) text = latin1_to_utf8(text);
  Json object = Json::parse(text);
  if (!object.contains("format") || !object["format"].is_number_unsigned() || object["format"] == 0) {
    throw std::invalid_argument("it has no `format`");
  }
  return object;
}

std::string describe_newer(const std::string& name, const Json& version, const JsonFormat& format) {
  return fmt::format("{} has format {}, and this warpsmith reads up to {}\nhelp: use the warpsmith that wrote it", name,
                     version.dump(), format.version);
}

[[noreturn]] void refuse_json(const std::string& message, const JsonFormat& format) {
  if (format.is_state) throw EnvironmentError(message);
  throw InputError(message);
}

}  // namespace

void read_json_text(std::string_view saved, const std::string& name, const JsonFormat& format, const JsonReader& read) {
  std::string problem;
  try {
    const Json object = parse_saved_object(saved);
    if (object["format"] > format.version) refuse_json(describe_newer(name, object["format"], format), format);
    return read(object);
  } catch (const Json::exception& error) {
    problem = json_problem(error);
  } catch (const std::invalid_argument& error) {
    problem = error.what();
  }
  refuse_json(fmt::format("cannot read {} as {}: {}\nhelp: {}", name, format.holds, problem, format.remedy), format);
}

void read_json_file(const Path& file, const JsonFormat& format, const JsonReader& read) {
  std::string saved;
  try {
    saved = read_file(file, format.max_bytes);
  } catch (const InputError& error) {
    refuse_json(error.what(), format);
  }
  read_json_text(saved, file.string(), format, read);
}

void require_not_newer(const Path& file, const JsonFormat& format) {
  if (std::error_code missing; !std::filesystem::is_regular_file(file, missing)) return;
  Json version;
  try {
    version = parse_saved_object(read_file(file, format.max_bytes)).at("format");
  } catch (const std::exception&) {
    return;
  }
  if (version > format.version) throw InputError(describe_newer(file.string(), version, format) + ", or remove it");
}

Json error_object(std::string_view message) { return {{"format", 1}, {"error", {{"message", message}}}}; }

std::string json_problem(const std::exception& error) {
  constexpr std::size_t longest = 200;
  std::string_view message = error.what();
  if (message.starts_with("[json.")) message.remove_prefix(message.find(' ') + 1);
  return std::string(message.substr(0, longest));
}

std::string latin1_to_utf8(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte < 0x80 ? byte : byte & 0xbf);
  }
  return text;
}

std::string utf8_to_latin1(std::string_view characters) {
  std::string bytes;
  unsigned high_bits = 0;
  for (const unsigned char part : characters) {
    if (part >= 0xc0) {
      high_bits = (part & 3U) << 6;
    } else {
      bytes += static_cast<char>(part < 0x80 ? part : high_bits | (part & 0x3fU));
    }
  }
  return bytes;
}

}  // namespace warpsmith
