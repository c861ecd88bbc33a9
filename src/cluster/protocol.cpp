#include "src/cluster/protocol.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>

#include "harness/base/text.hpp"

namespace warpsmith::cluster {
namespace {

constexpr int message_format = 1;

std::string queue_name(const std::string& kind) { return as_token(own_version()) + "_" + as_token(kind); }

}  // namespace

const std::string& own_version() {
  static const char* const pretended = std::getenv("WARPSMITH_TEST_VERSION");
  static const std::string version =
      fmt::format("{}+{}", pretended != nullptr ? pretended : WARPSMITH_VERSION, message_format);
  return version;
}

Seconds lease_time() {
  static const char* const shortened = std::getenv("WARPSMITH_TEST_LEASE_SECONDS");
  return Seconds(shortened != nullptr ? std::strtod(shortened, nullptr) : 30);
}

std::string as_token(std::string_view name) {
  std::string token;
  for (const unsigned char c : lower_case(name)) {
    if (std::isalnum(c) != 0) {
      token += static_cast<char>(c);
    } else if (!token.empty() && !token.ends_with('-')) {
      token += '-';
    }
  }
  if (token.ends_with('-')) token.pop_back();
  return token;
}

std::string unique_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

std::string checked_token(const std::string& text) {
  if (text.empty() || as_token(text) != text) throw InputError("a message holds a name that no warpsmith would give");
  return text;
}

Queue queue_of(const std::string& kind) {
  const std::string name = queue_name(kind);
  return {{"WARPSMITH_JOBS", {"warpsmith.jobs.>"}, true}, name, "warpsmith.jobs." + name + ".>", lease_time()};
}

std::string JobName::subject(const std::string& kind) const {
  return fmt::format("warpsmith.jobs.{}.{}.{}", queue_name(kind), client, number);
}

JobName JobName::in(const std::string& subject) {
  const std::size_t last = subject.rfind('.');
  const std::size_t start = subject.rfind('.', last - 1) + 1;
  return {subject.substr(start, last - start), subject.substr(last + 1)};
}

std::string subject_of_client(const std::string& client) { return "warpsmith.clients." + client; }

std::string encode(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

Json decode(const std::string& bytes) { return Json::from_cbor(bytes); }

std::string Presence::text() const {
  return json_text({{"id", id},
                    {"name", name},
                    {"version", version},
                    {"kind", kind},
                    {"slots", slots},
                    {"nvrtc", nvrtc},
                    {"nvcc", nvcc}});
}

std::optional<Presence> Presence::in(const std::string& text) {
  try {
    const Json said = Json::parse(text);
    return Presence{said.at("id"),    said.at("name"),         said.at("version"),    said.at("kind"),
                    said.at("slots"), said.value("nvrtc", ""), said.value("nvcc", "")};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace warpsmith::cluster
