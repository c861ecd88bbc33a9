#include "tests/cluster/fixture.hpp"
#include "tests/llm/support.hpp"

namespace warpsmith::cluster::access_test {
namespace {

using llm::Variable;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const std::string with_store = "jetstream { store_dir: store }\n";

std::string problem_with(const std::string& urls) {
  return failure_of<std::runtime_error>([&] { static_cast<void>(connect(urls, "test")); });
}

TEST_F(Cluster, SaysWhatIsWrongWithAServerAndNeverShowsAPassword) {
  EXPECT_THAT(problem_with("nats://me:made-up@" + address()),
              AllOf(HasSubstr("cannot connect to NATS at " + url()), Not(HasSubstr("made-up"))));
  EXPECT_THAT(problem_with("nats://me:made-up@127.0.0.1:port"), Not(HasSubstr("made-up")));
  EXPECT_THAT(problem_with("http://" + address()), HasSubstr("write nats://"));
  start_server("");
  EXPECT_THAT(problem_with(url()), HasSubstr("--jetstream"));
  EXPECT_THAT(problem_with("tls://" + address()), HasSubstr("turn on TLS"));
  EXPECT_EQ(urls_without_secrets("tls://a:b@c@one:1, token@two"), "tls://one:1,two");
}

TEST_F(Cluster, TakesAPasswordOrAToken) {
  start_server(with_store + "authorization { user: me, password: made-up-word }");
  EXPECT_THAT(problem_with(url()), HasSubstr("NATS_USER and NATS_PASSWORD"));
  EXPECT_EQ(problem_with("nats://me:made-up-word@" + address()), "no failure");
  {
    const Variable user("NATS_USER", "me");
    const Variable password("NATS_PASSWORD", "made-up-word");
    EXPECT_EQ(problem_with(url()), "no failure");
  }
  kill_server();
  start_server(with_store + "authorization { token: made-up-token }");
  const Variable token("NATS_TOKEN", "made-up-token");
  add_worker(emulator_kind, 1, {"NATS_TOKEN=made-up-token"});
  EXPECT_EQ(begin(*evaluator(), "0").get().printed, "0");
}

TEST_F(Cluster, ChecksCertificatesBothWays) {
  const auto make_certificate = [&](const std::string& file, const std::string& host) {
    const ProcessResult made =
        run_process({.arguments = {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                                   "-nodes", "-subj", "/CN=" + file, "-addext", "subjectAltName=DNS:" + host, "-keyout",
                                   file + ".key", "-out", file + ".pem"},
                     .folder = folder()});
    ASSERT_EQ(made.status, 0) << made.errors;
  };
  make_certificate("server", "localhost");
  make_certificate("client", "client");
  start_server(with_store + "tls { cert_file: server.pem, key_file: server.key, ca_file: client.pem, verify: true }");
  const std::string by_name = edited("tls://" + address(), "127.0.0.1", "localhost");
  const auto problem = [&](bool trusts, bool has_own, const std::string& urls) {
    const Variable authority("NATS_CA", trusts ? folder() / "server.pem" : "");
    const Variable certificate("NATS_CERT", has_own ? folder() / "client.pem" : "");
    const Variable key("NATS_KEY", folder() / "client.key");
    return problem_with(urls);
  };
  EXPECT_EQ(problem(true, true, by_name), "no failure");
  EXPECT_THAT(problem(false, true, by_name), HasSubstr("NATS_CA"));
  EXPECT_THAT(problem(false, false, edited(by_name, "tls:", "nats:")), HasSubstr("NATS_CA"));
  EXPECT_THAT(problem(true, false, by_name), HasSubstr("NATS_CERT"));
  EXPECT_THAT(problem(true, true, "tls://" + address()), HasSubstr("host name"));
}

}  // namespace
}  // namespace warpsmith::cluster::access_test
