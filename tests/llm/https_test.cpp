#include <poll.h>
#include <unistd.h>

#include <thread>

#include "tests/llm/http_fixture.hpp"
#include "tests/llm/loopback.hpp"

namespace warpsmith::llm::https_test {
namespace {

using namespace http_fixture;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// A proxy that answers one CONNECT with `status`, and after a 200 relays to the one server that it was given.
class Tunnel {
 public:
  explicit Tunnel(const ScriptedServer& server, int status = 200) {
    listen(port_.descriptor.number(), 1);
    const int server_port = std::stoi(server.base_url().substr(server.base_url().rfind(':') + 1));
    thread_ = std::jthread([this, server_port, status] { serve(server_port, status); });
  }
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  ~Tunnel() { shutdown(port_.descriptor.number(), SHUT_RDWR); }

  [[nodiscard]] std::string url() const { return port_.url(); }

  /// All that the client sent through it.
  [[nodiscard]] std::string seen() {
    shutdown(port_.descriptor.number(), SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
    return seen_;
  }

 private:
  static std::string receive(int from) {
    std::string bytes(65536, 0);
    bytes.resize(std::max<ssize_t>(read(from, bytes.data(), bytes.size()), 0));
    return bytes;
  }

  static bool pass(const std::string& bytes, int to) {
    return !bytes.empty() && write(to, bytes.data(), bytes.size()) == std::ssize(bytes);
  }

  void serve(int server_port, int status) {
    const Descriptor client(accept(port_.descriptor.number(), nullptr, nullptr));
    seen_ = receive(client.number());
    if (!pass("HTTP/1.1 " + std::to_string(status) + " Status\r\n\r\n", client.number()) || status != 200) return;
    const Descriptor server = connect_to_loopback(server_port);
    std::array<pollfd, 2> ends{{{client.number(), POLLIN, 0}, {server.number(), POLLIN, 0}}};
    while (poll(ends.data(), ends.size(), -1) > 0) {
      const std::size_t from = ends[0].revents != 0 ? 0 : 1;
      const std::string bytes = receive(ends[from].fd);
      if (from == 0) seen_ += bytes;
      if (!pass(bytes, ends[1 - from].fd)) return;
    }
  }

  LoopbackPort port_;
  std::string seen_;
  std::jthread thread_;
};

class Https : public Http {
 protected:
  /// Signed by itself, for a subject such as "IP:127.0.0.1".
  [[nodiscard]] ScriptedServer::Tls certificate(const std::string& name, const std::string& subject) const {
    ScriptedServer::Tls tls{folder_.path() / (name + ".pem"), folder_.path() / (name + ".key")};
    const ProcessResult made = run_process(
        {{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
          "/CN=" + name, "-addext", "subjectAltName=" + subject, "-out", tls.certificate, "-keyout", tls.private_key}});
    EXPECT_EQ(made.status, 0) << made.errors;
    return tls;
  }

  const TemporaryFolder folder_;
  const std::array<Variable, 4> unset_{
      {{"SSL_CERT_FILE", ""}, {"SSL_CERT_DIR", ""}, {"CURL_CA_BUNDLE", ""}, {"REQUESTS_CA_BUNDLE", ""}}};
  const ScriptedServer::Tls tls_ = certificate("ours", "IP:127.0.0.1");
  const ScriptedServer server_{script({}), tls_};
  ModelChoice chosen_ = choice("compatible/m", server_);
};

TEST_F(Https, AnUnknownAuthorityGetsNoRequestAndNoRetry) {
  EXPECT_THAT(failure_of(chosen_), AllOf(HasSubstr("certificate"), HasSubstr("SSL_CERT_FILE")));
  const Variable other("SSL_CERT_FILE", certificate("theirs", "IP:127.0.0.1").certificate);
  EXPECT_THAT(failure_of(chosen_), HasSubstr("certificate"));
  EXPECT_TRUE(server_.requests().empty());
  EXPECT_TRUE(notes_.empty());
}

TEST_F(Https, EachUsualVariableCanNameTheAuthority) {
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    const Variable authority(name, tls_.certificate);
    EXPECT_EQ(ask(chosen_).text, "good") << name;
  }
  ASSERT_EQ(run_process({{"openssl", "rehash", folder_.path()}}).status, 0);
  const Variable authorities("SSL_CERT_DIR", folder_.path());
  EXPECT_EQ(ask(chosen_).text, "good");
}

TEST_F(Https, ATrustedCertificateForAnotherHostIsRefused) {
  const ScriptedServer::Tls tls = certificate("elsewhere", "DNS:elsewhere.invalid");
  const ScriptedServer server(script({}), tls);
  const Variable authority("SSL_CERT_FILE", tls.certificate);
  EXPECT_THAT(failure_of(choice("compatible/m", server)), HasSubstr("subject name"));
  EXPECT_TRUE(server.requests().empty());
}

TEST_F(Https, GoesThroughTheProxyWhichSeesNoKey) {
  const Variable authority("SSL_CERT_FILE", tls_.certificate);
  for (const char* name : {"https_proxy", "HTTPS_PROXY", "ALL_PROXY"}) {
    Tunnel tunnel(server_);
    const Variable proxy(name, tunnel.url());
    EXPECT_EQ(ask(chosen_).text, "good");
    EXPECT_THAT(tunnel.seen(), AllOf(testing::StartsWith("CONNECT 127.0.0.1:"), Not(HasSubstr(key)))) << name;
  }
}

TEST_F(Https, AProxyThatRefusesIsNotGoneRoundUnlessTheHostIsExempt) {
  const Variable authority("SSL_CERT_FILE", tls_.certificate);
  const Tunnel tunnel(server_, 407);
  const Variable proxy("HTTPS_PROXY", tunnel.url());
  chosen_.limits.patience = {};
  EXPECT_THAT(failure_of(chosen_), AllOf(HasSubstr("407"), HasSubstr("the proxy settings")));
  EXPECT_TRUE(server_.requests().empty());
  const Variable exempt("NO_PROXY", "127.0.0.1");
  EXPECT_EQ(ask(chosen_).text, "good");
}

TEST_F(Http, PlainRequestsGoToTheProxyOfEitherSpelling) {
  const ScriptedServer proxy(script({}));
  const LoopbackPort closed;
  for (const char* name : {"http_proxy", "HTTP_PROXY"}) {
    const Variable variable(name, replace_all(proxy.base_url(), "/v1", ""));
    EXPECT_EQ(ask({.model = "compatible/m", .base_url = closed.url()}).text, "good") << name;
    EXPECT_EQ(proxy.requests().back().path, closed.url() + "/chat/completions");
    const Variable exempt("no_proxy", "127.0.0.1");
    EXPECT_THAT(failure_of({.model = "compatible/m", .base_url = closed.url(), .limits = {.patience = {}}}),
                HasSubstr("that the server is running"));
  }
}

}  // namespace
}  // namespace warpsmith::llm::https_test
