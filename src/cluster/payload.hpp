#pragma once

#include <mutex>

#include "harness/base/json_fwd.hpp"
#include "src/cluster/connection.hpp"

namespace warpsmith::cluster {

/// Bytes for another machine. A few travel inside the message that carries the label. More go to JetStream's object
/// store, for as long as the payload lives. Thread-safe.
class Payload {
 public:
  Payload(Connection& connection, std::string bytes);
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload();

  [[nodiscard]] Json label() const;

  /// Sees that the store has it, if it belongs there. A server may lose it, so call this before each sending.
  void deposit();

  /// Leaves it in the store for the receiver to `discard`.
  void hand_over() { is_deposited_ = false; }

  /// Throws Outage if the store does not have all of it.
  [[nodiscard]] static std::string open(Connection& connection, const Json& label);

  static void discard(Connection& connection, const Json& label);

 private:
  Connection& connection_;
  const std::string bytes_;
  const std::string object_;  ///< Empty if it is small.
  std::mutex mutex_;
  bool is_deposited_ = false;
};

}  // namespace warpsmith::cluster
