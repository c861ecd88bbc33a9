#pragma once

#include <gmock/gmock.h>

#include <future>

#include "src/cluster/nats_library.hpp"
#include "src/cluster/remote_evaluator.hpp"
#include "tests/simulated_cluster/simulated_cluster.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::cluster {

inline const int short_leases = setenv("WARPSMITH_TEST_LEASE_SECONDS", "0.8", 1);

template <class Error = EnvironmentError>
std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no failure";
}

class Cluster : public testing::Test, public SimulatedCluster {
 protected:
  void SetUp() override {
#ifndef WARPSMITH_HAS_NATS
    GTEST_SKIP() << "needs nats.c 3.4 or later";
#endif
    if (!server_program()) GTEST_SKIP() << "needs nats-server";
  }

  Client& client() {
    if (!client_) client_ = std::make_shared<Client>(ClientOptions{url(), patience_});
    return *client_;
  }

  void await_workers(std::size_t count) {
    ASSERT_TRUE(eventually([&] { return client().roster().workers().size() == count; }));
  }

  std::unique_ptr<Evaluator> evaluator(const std::string& kind = emulator_kind) {
    client();
    const TaskRequest request{task_.file()};
    return std::make_unique<RemoteEvaluator>(client_, kind, request, load_task(request), DeviceChoice(), PoolOptions());
  }

  static std::future<Evaluation> begin(Evaluator& remote, const std::string& source) {
    return std::async(std::launch::async, [&remote, source] { return remote.evaluate({source}, {}).value(); });
  }

  /// The process that has started it.
  int await_start(const std::string& source) {
    EXPECT_TRUE(eventually([&] { return !events("start", source).empty(); }));
    return events("start", source).at(0).process;
  }

  ScratchTask task_;
  Seconds patience_{60};
  std::shared_ptr<Client> client_;
};

}  // namespace warpsmith::cluster
