#include "agents/llm/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <exception>

#include "agents/llm/wording.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::llm {
namespace {

std::optional<double> plain_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == 0 && number >= 0 ? std::optional(number) : std::nullopt;
}

FaultKind kind_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:  // libcurl times only the connecting.
      return FaultKind::unreachable;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_WEIRD_SERVER_REPLY:
      return FaultKind::rejected;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return FaultKind::bad_certificate;
    default:
      return FaultKind::transient;
  }
}

class Transfer {
 public:
  Transfer(const HttpRequest& request, const BodySink& sink, const Limits& limits) : sink_(sink), limits_(limits) {
    if (!easy_ || !multi_) throw EnvironmentError("libcurl cannot start");
    for (const std::string& header : request.headers) add_header(header.c_str());
    add_header("Expect:");  // Simple servers never answer "100 Continue".
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_POSTFIELDS, request.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_USERAGENT, "warpsmith/" WARPSMITH_VERSION);
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(limits.connect.count() * 1000));
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    set(CURLOPT_QUICK_EXIT, 1L);  // A stop request does not wait for a name look-up.
#endif
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    set(CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
    // libcurl reads the other proxy variables by itself, and none of these. The last one that is set counts.
    if (request.url.starts_with("http:") && std::getenv("http_proxy") == nullptr) {
      set_from_environment({CURLOPT_PROXY}, "HTTP_PROXY");
    }
    for (const char* variable : {"REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      set_from_environment({CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO}, variable);
    }
    set_from_environment({CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH}, "SSL_CERT_DIR");
    curl_multi_add_handle(multi_.get(), easy_.get());
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  HttpResponse run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] { curl_multi_wakeup(multi_.get()); });
    const auto start = Clock::now();
    while (!stop.stop_requested() && advance()) {
      if (Clock::now() - last_heard_ > limits_.idle) {
        response_.fault = {FaultKind::transient, fmt::format("nothing came for {:g} s", limits_.idle.count())};
      } else if (Clock::now() - start > limits_.total) {
        response_.fault = {FaultKind::transient, fmt::format("the reply took over {:.4g} s", limits_.total.count())};
      }
      if (response_.fault) break;
      curl_multi_poll(multi_.get(), nullptr, 0, 100, nullptr);
    }
    if (thrown_) std::rethrow_exception(thrown_);
    curl_off_t sent = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_SIZE_UPLOAD_T, &sent);
    response_.was_sent = sent > 0 || response_.status != 0;
    return std::move(response_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void set_from_environment(std::initializer_list<CURLoption> options, const char* variable) {
    const char* value = std::getenv(variable);
    if (value == nullptr || *value == 0) return;
    for (const CURLoption option : options) set(option, value);
  }

  void add_header(const char* header) { headers_.reset(curl_slist_append(headers_.release(), header)); }

  /// An exception must not cross libcurl's C frames.
  template <bool (Transfer::*Take)(std::string_view)>
  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* context) {
    auto& self = *static_cast<Transfer*>(context);
    self.last_heard_ = Clock::now();
    try {
      return (self.*Take)({bytes, size}) ? size : 0;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return 0;
    }
  }

  bool take_header(std::string_view line) {
    // Before 8.3, libcurl takes any number of headers.
    constexpr std::size_t most_header_bytes = 256 << 10;
    header_bytes_ += line.size();
    if (header_bytes_ > most_header_bytes) {
      response_.fault = {FaultKind::too_large, oversize_text("the reply's head", most_header_bytes)};
      return false;
    }
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    response_.status = static_cast<int>(status);
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return true;
  }

  bool take_body(std::string_view bytes) { return sink_(response_.status, bytes); }

  /// Returns whether the transfer goes on.
  bool advance() {
    int count = 0;
    if (const CURLMcode code = curl_multi_perform(multi_.get(), &count); code != CURLM_OK) {
      throw EnvironmentError(fmt::format("libcurl failed: {}", curl_multi_strerror(code)));
    }
    const CURLMsg* ending = curl_multi_info_read(multi_.get(), &count);
    if (ending == nullptr) return true;
    // A write error is the sink saying that it has had enough.
    if (const CURLcode code = ending->data.result; code != CURLE_OK && code != CURLE_WRITE_ERROR) {
      long proxy_status = 0;
      curl_easy_getinfo(easy_.get(), CURLINFO_HTTP_CONNECTCODE, &proxy_status);
      response_.fault = {proxy_status >= 300 ? FaultKind::unreachable : kind_of(code),
                         error_text_[0] != 0 ? error_text_.data() : curl_easy_strerror(code)};
    }
    return false;
  }

  const BodySink& sink_;
  const Limits& limits_;
  HttpResponse response_;
  std::size_t header_bytes_ = 0;
  std::exception_ptr thrown_;
  Clock::time_point last_heard_ = Clock::now();
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
};

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<Seconds> HttpResponse::retry_after() const {
  if (const auto milliseconds = plain_number(header("retry-after-ms"))) return Seconds(*milliseconds / 1000);
  const std::string value = header("retry-after");
  if (const auto seconds = plain_number(value)) return Seconds(*seconds);
  const std::time_t date = curl_getdate(value.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return Seconds(std::max(std::difftime(date, std::time(nullptr)), 0.0));
}

HttpResponse post(const HttpRequest& request, const BodySink& sink, const Limits& limits, std::stop_token stop) {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  return Transfer(request, sink, limits).run(stop);
}

}  // namespace warpsmith::llm
