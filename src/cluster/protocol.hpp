#pragma once

#include <functional>
#include <string>

#include "harness/base/json_fwd.hpp"
#include "src/cluster/connection.hpp"

// What a client and a worker agree on.
//
// A client appends each job to the work queue of its kind of device, and JetStream leases it to one worker at a time.
// The worker then talks to the client directly: before it starts, every few seconds, and with the result. So the client
// alone decides whose result counts, a job that nobody waits for costs nothing, and a death is told apart from a
// redelivery. The client appends a job again if it hears nothing of it, so the server may lose all that it holds.

namespace warpsmith::cluster {

using Notify = std::function<void(const std::string& line)>;

/// The program's, and that of the messages. Each version has queues of its own.
[[nodiscard]] const std::string& own_version();

/// How long a worker may be silent before its job goes to another. The other times follow from it.
[[nodiscard]] Seconds lease_time();
[[nodiscard]] inline Seconds beat_time() { return std::min(lease_time() / 4, Seconds(2)); }

/// The kind of every worker without a GPU. Any other kind is a GPU's name.
inline const std::string emulator_kind = "emulator";

/// "nvidia-h100-80gb-hbm3".
[[nodiscard]] std::string as_token(std::string_view name);
[[nodiscard]] std::string unique_token();

/// Throws InputError for a text that would be more than one word of a subject.
[[nodiscard]] std::string checked_token(const std::string& text);

[[nodiscard]] Queue queue_of(const std::string& kind);

struct JobName {
  std::string client;
  std::string number;

  [[nodiscard]] std::string subject(const std::string& kind) const;
  [[nodiscard]] static JobName in(const std::string& subject);
};

[[nodiscard]] std::string subject_of_client(const std::string& client);

/// What a worker tells a client of a job.
enum class News {
  holding,   ///< It wants to start, or to go on.
  result,    ///< With a payload.
  released,  ///< It is shutting down.
  failed,    ///< Its machine cannot do the job, and another may.
  lost,      ///< A payload is missing, so the job must be sent again.
};

/// What the client answers.
namespace order {
inline const std::string go_on = "go on";
inline const std::string leave_it = "leave it";  ///< It is for another worker.
inline const std::string drop_it = "drop it";    ///< Nobody waits for it.
}  // namespace order

// CBOR, which unlike JSON text carries files that are not UTF-8.
[[nodiscard]] std::string encode(const Json& value);
[[nodiscard]] Json decode(const std::string& bytes);

/// A worker as it announces itself. It is JSON text and the same in every version, so that a stranger can be named.
struct Presence {
  std::string id;
  std::string name;  ///< HOST:PID.
  std::string version;
  std::string kind;
  int slots = 0;      ///< None when it leaves.
  std::string nvrtc;  ///< Its version, as is the next.
  std::string nvcc;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] static std::optional<Presence> in(const std::string& text);
};

inline const std::string roll_call_subject = "warpsmith.roll.call";  ///< A client sends its version.
inline const std::string presence_subject = "warpsmith.roll.here";

}  // namespace warpsmith::cluster
