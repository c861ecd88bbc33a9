#include "agents/llm/endpoint.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "agents/llm/wire_format.hpp"
#include "agents/llm/wording.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return std::string(trim(value == nullptr ? "" : value));
}

class Url {
 public:
  /// Has no parts if the text is not a URL.
  explicit Url(const std::string& text) { set(CURLUPART_URL, text.c_str()); }

  void set(CURLUPart part, const char* value) { curl_url_set(handle_.get(), part, value, 0); }

  [[nodiscard]] std::string get(CURLUPart part) const {
    char* value = nullptr;
    curl_url_get(handle_.get(), part, &value, 0);
    const std::unique_ptr<char, decltype(&curl_free)> owner(value, curl_free);
    return value == nullptr ? "" : value;
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
};

/// A server of one's own may be named by its host alone, as OLLAMA_HOST does. The rest comes from the preset.
Url completed(const std::string& given, const Url& usual) {
  const bool has_scheme = contains(given, "://");
  Url url(has_scheme ? given : "http://" + given);
  if (!has_scheme && url.get(CURLUPART_PORT).empty()) url.set(CURLUPART_PORT, usual.get(CURLUPART_PORT).c_str());
  if (url.get(CURLUPART_PATH) == "/") url.set(CURLUPART_PATH, usual.get(CURLUPART_PATH).c_str());
  return url;
}

Url find_base_url(const Preset& preset, const ModelChoice& choice) {
  std::string text(trim(choice.base_url));
  std::string origin = "--base-url";
  if (text.empty()) text = variable(origin = preset.base_url_env);
  if (text.empty()) {
    text = preset.base_url;
    origin = "`base_url` in models.toml";
  }
  if (text.empty()) {
    throw InputError(
        fmt::format("{} needs a base URL\nhelp: add --base-url, such as http://localhost:8000/v1", choice.model));
  }
  Url url = preset.self_hosted ? completed(text, Url(preset.base_url)) : Url(text);
  if (const std::string scheme = url.get(CURLUPART_SCHEME); scheme != "http" && scheme != "https") {
    throw InputError(
        fmt::format("{} is not a base URL\nhelp: it must start with http:// or https://, as in "
                    "http://localhost:8000/v1",
                    origin));
  }
  return url;
}

/// A base URL that already ends in the start of `tail`, or all of it, does not get that twice.
std::string joined_path(std::string base, std::string_view tail) {
  while (base.ends_with('/')) base.pop_back();
  for (std::size_t shared = tail.size(); shared > 0; shared = tail.rfind('/', shared - 1)) {
    if (base.ends_with(tail.substr(0, shared))) return base.append(tail.substr(shared));
  }
  return base.append(tail);
}

/// Some keys are only letters and digits, but a name is seldom both long and of mixed case.
bool could_name_variable(const std::string& text) {
  const bool looks_like_key = text.size() >= 24 && text != lower_case(text) &&
                              std::ranges::any_of(text, [](unsigned char c) { return std::islower(c) != 0; });
  return std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) || c == '_'; }) &&
         !(looks_like_key && variable(text).empty());
}

void find_key(const Preset& preset, const ModelChoice& choice, Endpoint& endpoint) {
  const bool is_named = !choice.api_key_env.empty();
  // What was given may be the key itself, so the message leaves it out.
  if (!could_name_variable(choice.api_key_env)) {
    throw InputError("--api-key-env takes the name of an environment variable, not the key itself");
  }
  const std::vector<std::string> names = is_named ? std::vector{choice.api_key_env} : preset.key_env;
  const auto found = std::ranges::find_if(names, [](const std::string& name) { return !variable(name).empty(); });
  if (found == names.end()) {
    if (!is_named && (preset.key_optional || names.empty())) return;
    throw InputError(fmt::format("{} needs a key\nhelp: set {}, or name another variable with --api-key-env",
                                 choice.model, join(names, " or ")));
  }
  endpoint.key_variable = *found;
  endpoint.key = variable(*found);
  if (std::ranges::any_of(endpoint.key, [](unsigned char c) { return c < ' '; })) {
    throw InputError(
        fmt::format("{} holds a line break or a control character\nhelp: set it to the key alone", *found));
  }
}

}  // namespace

std::string url_without_secrets(const std::string& url) {
  const std::size_t scheme = url.find("://");
  const std::size_t host = scheme == std::string::npos ? 0 : scheme + 3;
  std::string shown = url.substr(0, url.find('?'));
  const std::size_t at = shown.rfind('@', shown.find('/', host));
  return at == std::string::npos || at < host ? shown : shown.erase(host, at + 1 - host);
}

std::string Endpoint::quoted(std::string text) const {
  for (const CURLUPart part : {CURLUPART_QUERY, CURLUPART_PASSWORD}) {
    if (const std::string secret = Url(url).get(part); secret.size() >= 4) text = replace_all(text, secret, "[key]");
  }
  return excerpt(message_without_keys(std::move(text)));
}

Endpoint Endpoint::resolve(const Preset& preset, const ModelChoice& choice) {
  Endpoint endpoint;
  Url url = find_base_url(preset, choice);
  endpoint.base_url = url.get(CURLUPART_URL);
  endpoint.is_overridden = endpoint.base_url != Url(preset.base_url).get(CURLUPART_URL);
  url.set(CURLUPART_PATH, joined_path(url.get(CURLUPART_PATH), preset.wire->path).c_str());
  endpoint.url = url.get(CURLUPART_URL);
  endpoint.shown_url = url_without_secrets(endpoint.url);

  find_key(preset, choice, endpoint);
  endpoint.headers = {"Content-Type: application/json"};
  for (const auto& [name, value] : preset.headers) endpoint.headers.push_back(name + ": " + value);
  if (!endpoint.key.empty()) {
    const std::string start = preset.key_header.empty() ? "Authorization: Bearer " : preset.key_header + ": ";
    endpoint.headers.push_back(start + endpoint.key);
  }
  return endpoint;
}

}  // namespace warpsmith::llm
