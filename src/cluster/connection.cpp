#include "src/cluster/connection.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>
#include <thread>

#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"
#include "src/cluster/nats_library.hpp"

namespace warpsmith::cluster {
namespace {

/// nats.c leaves it so where the server gave none.
constexpr auto no_code = static_cast<jsErrCode>(0);

std::vector<std::string> each_url(const std::string& urls) {
  std::vector<std::string> list;
  std::istringstream stream(urls);
  for (std::string url; std::getline(stream, url, ',');) list.emplace_back(trim(url));
  return list;
}

}  // namespace

std::string urls_without_secrets(const std::string& urls) {
  std::vector<std::string> list = each_url(urls);
  for (std::string& url : list) {
    const std::size_t host = contains(url, "://") ? url.find("://") + 3 : 0;
    if (const std::size_t at = url.rfind('@'); at != std::string::npos && at >= host) url.erase(host, at + 1 - host);
  }
  return join(list, ",");
}

void adopt_credentials() {
  for (const char* variable : {"NATS_PASSWORD", "NATS_TOKEN", "NATS_CREDS", "NATS_KEY"}) keep_secret(variable);
  for (const char* variable : {"NATS_CREDS", "NATS_CA", "NATS_CERT", "NATS_KEY"}) {
    const char* file = std::getenv(variable);
    if (file != nullptr && *file != 0 && *file != '/') setenv(variable, std::filesystem::absolute(file).c_str(), 1);
  }
}

#ifdef WARPSMITH_HAS_NATS

// Each is looked up once, since the loader has one lock for all threads.
#define NATS(function)                                                            \
  [] {                                                                            \
    static const auto loaded = nats_library().get<decltype(function)>(#function); \
    return loaded;                                                                \
  }()

namespace {

/// How long the server keeps what a killed process left behind.
constexpr std::chrono::hours longest_stay{24};

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

std::int64_t milliseconds(Seconds time) { return std::max<std::int64_t>(std::llround(time.count() * 1e3), 1); }
std::int64_t nanoseconds(Seconds time) { return std::llround(time.count() * 1e9); }

const char* setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == 0 ? nullptr : value;
}

/// This thread's last error, less the place in the library's source that it starts with.
std::string last_error(natsStatus status) {
  const char* text = NATS(nats_GetLastError)(nullptr);
  std::string_view error = text == nullptr ? "" : text;
  if (error.starts_with('(') && contains(error, "): ")) error.remove_prefix(error.find("): ") + 3);
  return error.empty() ? NATS(natsStatus_GetText)(status) : std::string(trim(error));
}

Message copy_of(const natsMsg* message) {
  const char* reply_to = NATS(natsMsg_GetReply)(message);
  const auto size = static_cast<std::size_t>(NATS(natsMsg_GetDataLength)(message));
  return {NATS(natsMsg_GetSubject)(message), reply_to == nullptr ? "" : reply_to,
          size == 0 ? "" : std::string(NATS(natsMsg_GetData)(message), size)};
}

class NatsLease : public Lease {
 public:
  explicit NatsLease(natsMsg* message) : message_(message, NATS(natsMsg_Destroy)) {}

  [[nodiscard]] Message message() const override { return copy_of(message_.get()); }
  void renew() override { NATS(natsMsg_InProgress)(message_.get(), nullptr); }
  void finish() override { NATS(natsMsg_AckSync)(message_.get(), nullptr, nullptr); }
  void give_back(Seconds delay) override { NATS(natsMsg_NakWithDelay)(message_.get(), milliseconds(delay), nullptr); }

 private:
  Owned<natsMsg> message_;
};

class NatsSubscription : public Subscription, public Consumer {
 public:
  explicit NatsSubscription(natsSubscription* handle) : handle_(handle, NATS(natsSubscription_Destroy)) {}

  std::optional<Message> next(Seconds wait, const std::stop_token& stop) override {
    const std::stop_callback wake(stop, [&] { NATS(natsSubscription_Unsubscribe)(handle_.get()); });
    natsMsg* message = nullptr;
    const natsStatus status = NATS(natsSubscription_NextMsg)(&message, handle_.get(), milliseconds(wait));
    const Owned<natsMsg> owned(message, NATS(natsMsg_Destroy));
    if (status == NATS_OK) return copy_of(message);
    // A connection that the server has closed for good fails at once.
    if (status == NATS_CONNECTION_CLOSED && !stop.stop_requested()) std::this_thread::sleep_for(wait);
    return std::nullopt;
  }

  std::unique_ptr<Lease> pull(Seconds wait, const std::stop_token& stop) override {
    const std::stop_callback wake(stop, [&] { NATS(natsSubscription_Unsubscribe)(handle_.get()); });
    natsMsgList list{};
    const natsStatus status = NATS(natsSubscription_Fetch)(&list, handle_.get(), 1, milliseconds(wait), nullptr);
    std::unique_ptr<Lease> lease;
    if (list.Count > 0) lease = std::make_unique<NatsLease>(std::exchange(list.Msgs[0], nullptr));
    NATS(natsMsgList_Destroy)(&list);
    if (status != NATS_OK && status != NATS_TIMEOUT && !stop.stop_requested()) throw Outage(last_error(status));
    return lease;
  }

 private:
  Owned<natsSubscription> handle_;
};

void set_credentials(natsOptions* options, bool wants_tls) {
  const auto check = [](natsStatus status, const char* variables) {
    if (status != NATS_OK) throw InputError(fmt::format("cannot use {}: {}", variables, last_error(status)));
  };
  if (const char* user = setting("NATS_USER")) {
    check(NATS(natsOptions_SetUserInfo)(options, user, setting("NATS_PASSWORD")), "NATS_USER");
  }
  if (const char* token = setting("NATS_TOKEN")) check(NATS(natsOptions_SetToken)(options, token), "NATS_TOKEN");
  if (const char* file = setting("NATS_CREDS")) {
    if (!std::filesystem::is_regular_file(file)) throw InputError("NATS_CREDS must name a .creds file, and does not");
    check(NATS(natsOptions_SetUserCredentialsFromFiles)(options, file, nullptr), "NATS_CREDS");
  }
  const char* authority = setting("NATS_CA");
  const char* certificate = setting("NATS_CERT");
  // The library would take tls:// for a plain address, and go on in the clear if the server offered nothing better.
  if (wants_tls || authority != nullptr || certificate != nullptr) {
    check(NATS(natsOptions_SetSecure)(options, true), "TLS");
  }
  if (authority != nullptr) check(NATS(natsOptions_LoadCATrustedCertificates)(options, authority), "NATS_CA");
  if (certificate != nullptr) {
    check(NATS(natsOptions_LoadCertificatesChain)(options, certificate, setting("NATS_KEY")), "NATS_CERT and NATS_KEY");
  }
}

Owned<natsOptions> options_for(const std::string& urls, const std::string& client_name) {
  natsOptions* options = nullptr;
  if (NATS(natsOptions_Create)(&options) != NATS_OK) throw EnvironmentError("nats.c cannot start");
  Owned<natsOptions> owned(options, NATS(natsOptions_Destroy));
  const std::vector<std::string> list = each_url(urls);
  std::vector<const char*> servers;
  for (const std::string& url : list) {
    if (url.empty() || (contains(url, "://") && !url.starts_with("nats://") && !url.starts_with("tls://"))) break;
    servers.push_back(url.c_str());
  }
  if (servers.empty() || servers.size() < list.size()) {
    throw InputError(
        "--nats is not a list of servers\nhelp: write nats://HOST:4222 or tls://HOST:4222, parted by commas");
  }
  NATS(natsOptions_SetServers)(options, servers.data(), static_cast<int>(servers.size()));
  NATS(natsOptions_SetName)(options, client_name.c_str());
  NATS(natsOptions_SetTimeout)(options, 5000);
  NATS(natsOptions_SetMaxReconnect)(options, -1);
  NATS(natsOptions_SetReconnectWait)(options, 500);
  NATS(natsOptions_SetPingInterval)(options, 10'000);  // A machine that vanishes closes no socket.
  NATS(natsOptions_SetWriteDeadline)(options, 30'000);
  NATS(natsOptions_SetSendAsap)(options, true);
  NATS(natsOptions_SetFailRequestsOnDisconnect)(options, true);
  // The library's own would print.
  NATS(natsOptions_SetErrorHandler)
  (
      options, [](natsConnection*, natsSubscription*, natsStatus, void*) {}, nullptr);
  set_credentials(options, contains(urls, "tls://"));
  return owned;
}

[[noreturn]] void fail_to_connect(natsStatus status, const std::string& address) {
  // The library quotes a URL that it cannot read, password and all.
  const bool is_unreadable = status == NATS_INVALID_ARG || contains(last_error(status), "@");
  if (is_unreadable) throw InputError(address + " is not a server's address\nhelp: write nats://HOST:4222");
  const std::string problem =
      fmt::format("cannot connect to NATS at {}: {}\nhelp: ", address, message_without_keys(last_error(status)));
  if (status == NATS_CONNECTION_AUTH_FAILED || contains(lower_case(problem), "authoriz")) {
    throw EnvironmentError(problem + "set NATS_CREDS, NATS_TOKEN, or NATS_USER and NATS_PASSWORD");
  }
  if (status == NATS_SECURE_CONNECTION_WANTED) throw EnvironmentError(problem + "turn on TLS in the server");
  if (status == NATS_SSL_ERROR) {
    throw EnvironmentError(problem + "use the host name of the server's certificate, name its authority's file in " +
                           "NATS_CA, and set NATS_CERT and NATS_KEY if the server checks its clients");
  }
  // In TLS 1.3, a server that misses the client's certificate hangs up after the handshake.
  const bool has_hung_up = status != NATS_NO_SERVER && status != NATS_TIMEOUT;
  throw Outage(problem + "check the address, and that `nats-server --jetstream` runs there" +
               (has_hung_up ? "; if it checks its clients' certificates, set NATS_CERT and NATS_KEY" : ""));
}

class NatsConnection : public Connection {
 public:
  NatsConnection(const std::string& urls, const std::string& client_name) : address_(urls_without_secrets(urls)) {
    natsConnection* connection = nullptr;
    const Owned<natsOptions> options = options_for(urls, client_name);
    const natsStatus status = NATS(natsConnection_Connect)(&connection, options.get());
    if (status != NATS_OK) fail_to_connect(status, address_);
    connection_.reset(connection);
    message_limit_ = NATS(natsConnection_GetMaxPayload)(connection);
    jsCtx* streams = nullptr;
    check(NATS(natsConnection_JetStream)(&streams, connection, nullptr));
    streams_.reset(streams);

    jsAccountInfo* account = nullptr;
    jsErrCode code = no_code;
    const natsStatus asked = NATS(js_GetAccountInfo)(&account, streams, nullptr, &code);
    NATS(jsAccountInfo_Destroy)(account);
    if (asked == NATS_NO_RESPONDERS || code == JSNotEnabledErr || code == JSNotEnabledForAccountErr) {
      throw EnvironmentError("NATS at " + address_ + " has no JetStream\nhelp: start the server with --jetstream");
    }
    check(asked, code);
  }

  [[nodiscard]] bool is_up() const override {
    return NATS(natsConnection_Status)(connection_.get()) == NATS_CONN_STATUS_CONNECTED;
  }

  [[nodiscard]] int reconnections() const override {
    natsStatistics* counts = nullptr;
    NATS(natsStatistics_Create)(&counts);
    const Owned<natsStatistics> owned(counts, NATS(natsStatistics_Destroy));
    NATS(natsConnection_GetStats)(connection_.get(), counts);
    std::uint64_t count = 0;
    NATS(natsStatistics_GetCounts)(counts, nullptr, nullptr, nullptr, nullptr, &count);
    return static_cast<int>(count);
  }

  [[nodiscard]] std::size_t message_limit() const override { return message_limit_; }

  void publish(const Message& message) override {
    if (!is_up()) return;
    NATS(natsConnection_Publish)
    (connection_.get(), message.subject.c_str(), message.bytes.data(), size_of(message.bytes));
  }

  Answer request(const std::string& subject, std::string_view bytes, Seconds wait) override {
    if (!is_up()) return {Answer::Status::late};
    natsMsg* reply = nullptr;
    const natsStatus status = NATS(natsConnection_Request)(&reply, connection_.get(), subject.c_str(), bytes.data(),
                                                           size_of(bytes), milliseconds(wait));
    const Owned<natsMsg> owned(reply, NATS(natsMsg_Destroy));
    if (status == NATS_OK) return {Answer::Status::given, copy_of(reply).bytes};
    return {status == NATS_NO_RESPONDERS ? Answer::Status::nobody_listens : Answer::Status::late};
  }

  std::unique_ptr<Subscription> subscribe(const std::string& subjects) override {
    natsSubscription* handle = nullptr;
    check(NATS(natsConnection_SubscribeSync)(&handle, connection_.get(), subjects.c_str()));
    return std::make_unique<NatsSubscription>(handle);
  }

  void create(const Stream& stream) override {
    jsErrCode code = no_code;
    jsStreamInfo* found = nullptr;
    const natsStatus asked = NATS(js_GetStreamInfo)(&found, streams(), stream.name.c_str(), nullptr, &code);
    NATS(jsStreamInfo_Destroy)(found);
    if (asked != NATS_NOT_FOUND) return check(asked, code);

    std::vector<const char*> subjects(stream.subjects.size());
    std::ranges::transform(stream.subjects, subjects.begin(), &std::string::c_str);
    jsStreamConfig config;
    NATS(jsStreamConfig_Init)(&config);
    config.Name = stream.name.c_str();
    config.Subjects = subjects.data();
    config.SubjectsLen = static_cast<int>(subjects.size());
    config.Retention = stream.is_work_queue ? js_WorkQueuePolicy : js_LimitsPolicy;
    config.Discard = js_DiscardNew;
    config.MaxAge = nanoseconds(longest_stay);
    config.AllowDirect = config.AllowRollup = !stream.is_work_queue;
    const natsStatus status = NATS(js_AddStream)(nullptr, streams(), &config, nullptr, &code);
    if (code != JSStreamNameExistErr) check(status, code);
  }

  void create(const Queue& queue) override {
    create(queue.stream);
    const char* stream = queue.stream.name.c_str();
    jsErrCode code = no_code;
    const auto look = [&] {
      jsConsumerInfo* found = nullptr;
      const natsStatus asked = NATS(js_GetConsumerInfo)(&found, streams(), stream, queue.name.c_str(), nullptr, &code);
      NATS(jsConsumerInfo_Destroy)(found);
      return asked;
    };
    if (const natsStatus asked = look(); asked != NATS_NOT_FOUND) return check(asked, code);

    jsConsumerConfig config;
    NATS(jsConsumerConfig_Init)(&config);
    config.Durable = queue.name.c_str();
    config.FilterSubject = queue.subjects.c_str();
    config.AckPolicy = js_AckExplicit;
    config.AckWait = nanoseconds(queue.lease);
    config.MaxWaiting = config.MaxAckPending = 20'000;  // The defaults would cap a cluster at some hundred slots.
    jsErrCode refusal = no_code;
    const natsStatus status = NATS(js_AddConsumer)(nullptr, streams(), stream, &config, nullptr, &refusal);
    const std::string problem = last_error(status);
    // Another process may have been first.
    if (status != NATS_OK && look() != NATS_OK) fail(status, refusal, problem);
  }

  std::unique_ptr<Consumer> consume(const Queue& queue) override {
    jsSubOptions options;
    NATS(jsSubOptions_Init)(&options);
    options.Stream = queue.stream.name.c_str();
    options.Consumer = queue.name.c_str();
    natsSubscription* handle = nullptr;
    jsErrCode code = no_code;
    const natsStatus status = NATS(js_PullSubscribe)(&handle, streams(), queue.subjects.c_str(), queue.name.c_str(),
                                                     nullptr, &options, &code);
    check(status, code);
    return std::make_unique<NatsSubscription>(handle);
  }

  void append(const std::string& subject, std::string_view bytes) override { store(subject, bytes, false); }
  void append_unless_held(const std::string& subject, std::string_view bytes) override { store(subject, bytes, true); }

  std::optional<Stored> read(const Stream& stream, const std::string& subject, std::uint64_t after) override {
    jsDirectGetMsgOptions wanted;
    NATS(jsDirectGetMsgOptions_Init)(&wanted);
    wanted.Sequence = after + 1;
    wanted.NextBySubject = subject.c_str();
    natsMsg* message = nullptr;
    const natsStatus status = NATS(js_DirectGetMsg)(&message, streams(), stream.name.c_str(), nullptr, &wanted);
    const Owned<natsMsg> owned(message, NATS(natsMsg_Destroy));
    if (status == NATS_NOT_FOUND) return std::nullopt;
    check(status);
    return Stored{NATS(natsMsg_GetSequence)(message), copy_of(message).bytes};
  }

  void purge(const Stream& stream, const std::string& subject) override {
    jsOptions options;
    NATS(jsOptions_Init)(&options);
    options.Stream.Purge.Subject = subject.c_str();
    jsErrCode code = no_code;
    const natsStatus status = NATS(js_PurgeStream)(streams(), stream.name.c_str(), &options, &code);
    check(status, code);
  }

 private:
  static int size_of(std::string_view bytes) { return static_cast<int>(bytes.size()); }

  /// The library would keep the call for the server's return, and wait out its time limit.
  [[nodiscard]] jsCtx* streams() const {
    if (NATS(natsConnection_IsClosed)(connection_.get())) {
      throw EnvironmentError(fmt::format("NATS at {} has closed the connection{}", address_, servers_complaint()));
    }
    if (!is_up()) throw Outage("NATS at " + address_ + " does not answer");
    return streams_.get();
  }

  /// A subject that is not permitted shows only as silence, and here.
  [[nodiscard]] std::string servers_complaint() const {
    const char* text = nullptr;
    NATS(natsConnection_GetLastError)(connection_.get(), &text);
    return text == nullptr || *text == 0 ? "" : fmt::format(" ({})", text);
  }

  void store(const std::string& subject, std::string_view bytes, bool only_if_new) {
    jsPubOptions options;
    NATS(jsPubOptions_Init)(&options);
    options.ExpectNoMessage = only_if_new;
    jsErrCode code = no_code;
    const natsStatus status =
        NATS(js_Publish)(nullptr, streams(), subject.c_str(), bytes.data(), size_of(bytes), &options, &code);
    if (code != JSStreamWrongLastSequenceErr) check(status, code);
  }

  void check(natsStatus status, jsErrCode code = no_code) const {
    if (status != NATS_OK) fail(status, code, last_error(status));
  }

  [[noreturn]] void fail(natsStatus status, jsErrCode code, const std::string& problem) const {
    const std::string message = fmt::format("NATS at {}: {}{}", address_, problem, servers_complaint());
    const bool may_pass = code == no_code || status == NATS_NOT_FOUND || code == JSStreamNotFoundErr ||
                          code == JSClusterNotAvailErr || code == JSClusterNotLeaderErr || code == JSStreamOfflineErr;
    if (may_pass) throw Outage(message);
    throw EnvironmentError(message + "\nhelp: check the server's disk, and the account's JetStream limits");
  }

  std::string address_;
  Owned<natsConnection> connection_{nullptr, NATS(natsConnection_Destroy)};
  Owned<jsCtx> streams_{nullptr, NATS(jsCtx_Destroy)};
  std::size_t message_limit_ = 0;
};

}  // namespace

std::unique_ptr<Connection> connect(const std::string& urls, const std::string& client_name) {
  return std::make_unique<NatsConnection>(urls, client_name);
}

#undef NATS

#else

std::unique_ptr<Connection> connect(const std::string& /*urls*/, const std::string& /*client_name*/) {
  static_cast<void>(nats_library());  // It throws the remedy.
  return nullptr;
}

#endif

}  // namespace warpsmith::cluster
