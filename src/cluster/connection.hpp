#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "harness/base/error.hpp"
#include "harness/base/process.hpp"

namespace warpsmith::cluster {

/// The server is away, or has lost what it held. A later try may work.
class Outage : public EnvironmentError {
 public:
  using EnvironmentError::EnvironmentError;
};

struct Message {
  std::string subject;
  std::string reply_to;
  std::string bytes;
};

class Subscription {
 public:
  virtual ~Subscription() = default;

  /// Empty if none came in time. A stop request ends the subscription.
  [[nodiscard]] virtual std::optional<Message> next(Seconds wait, const std::stop_token& stop) = 0;
};

/// A message of a work queue, which goes to another consumer unless this one renews its lease or finishes it.
/// Whether the server heard is never told: at worst the message is delivered again.
class Lease {
 public:
  virtual ~Lease() = default;

  [[nodiscard]] virtual Message message() const = 0;
  virtual void renew() = 0;
  virtual void finish() = 0;
  virtual void give_back(Seconds delay) = 0;
};

/// Must outlive its leases.
class Consumer {
 public:
  virtual ~Consumer() = default;

  /// Null if none came in time. A stop request ends the consumer.
  [[nodiscard]] virtual std::unique_ptr<Lease> pull(Seconds wait, const std::stop_token& stop) = 0;
};

struct Stream {
  std::string name;
  std::vector<std::string> subjects;
  bool is_work_queue = false;  ///< Else it is a bucket of objects.
};

/// The part of a work queue that one set of consumers shares.
struct Queue {
  Stream stream;
  std::string name;
  std::string subjects;
  Seconds lease;
};

/// What warpsmith needs of NATS and JetStream. It reconnects for as long as it lives, and is thread-safe.
/// The calls on streams throw Outage, or EnvironmentError where trying again would not help.
class Connection {
 public:
  struct Answer {
    enum class Status { given, nobody_listens, late };
    Status status;
    std::string bytes;
  };

  struct Stored {
    std::uint64_t sequence;
    std::string bytes;
  };

  virtual ~Connection() = default;

  [[nodiscard]] virtual bool is_up() const = 0;
  [[nodiscard]] virtual int reconnections() const = 0;
  [[nodiscard]] virtual std::size_t message_limit() const = 0;

  /// Lost if the server is away.
  virtual void publish(const Message& message) = 0;
  [[nodiscard]] virtual Answer request(const std::string& subject, std::string_view bytes, Seconds wait) = 0;
  [[nodiscard]] virtual std::unique_ptr<Subscription> subscribe(const std::string& subjects) = 0;

  // One that exists is left as it is, since its owner may have given it replicas or limits.
  virtual void create(const Stream& stream) = 0;
  virtual void create(const Queue& queue) = 0;

  [[nodiscard]] virtual std::unique_ptr<Consumer> consume(const Queue& queue) = 0;
  virtual void append(const std::string& subject, std::string_view bytes) = 0;
  virtual void append_unless_held(const std::string& subject, std::string_view bytes) = 0;

  /// The subject's first message after that sequence number.
  [[nodiscard]] virtual std::optional<Stored> read(const Stream& stream, const std::string& subject,
                                                   std::uint64_t after) = 0;
  virtual void purge(const Stream& stream, const std::string& subject) = 0;
};

/// `urls` are parted by commas. Credentials and certificates come from the NATS_ variables of the environment.
/// Throws Outage if no server answers, and else InputError or EnvironmentError.
[[nodiscard]] std::unique_ptr<Connection> connect(const std::string& urls, const std::string& client_name);

/// With no password or token.
[[nodiscard]] std::string urls_without_secrets(const std::string& urls);

/// Keeps the credentials of the environment from every child process and message, and makes the paths among them
/// whole, since a command may change its folder and they are read again at each reconnection. Not thread-safe.
void adopt_credentials();

}  // namespace warpsmith::cluster
