#include "src/cluster/worker.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <future>
#include <set>

#include "harness/base/pause.hpp"
#include "src/cluster/leased_job.hpp"
#include "src/cluster/roster.hpp"

namespace warpsmith::cluster {
namespace {

/// A card's memory should not stay taken for a search that has ended.
constexpr std::chrono::minutes longest_open_while_idle{10};

std::string name_of_process() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}:{}", host.data(), getpid());
}

/// A scheduler may start the workers before the server. Null after a stop request.
std::unique_ptr<Connection> connect_patiently(const WorkerOptions& options, const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  for (bool is_first = true; is_first || pause(beat_time(), stop); is_first = false) {
    try {
      return connect(options.urls, "warpsmith worker " + name_of_process());
    } catch (const Outage& outage) {
      if (Clock::now() - start >= options.patience) throw;
      if (is_first) options.warn(fmt::format("{}\nTrying again for {:g} s.", outage.what(), options.patience.count()));
    }
  }
  return nullptr;
}

class Worker {
 public:
  Worker(const WorkerOptions& options, Connection& connection) : options_(options), connection_(connection) {}

  int serve(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [&] { leave_.request_stop(); });
    const std::unique_ptr<Subscription> roll_calls = connection_.subscribe(roll_call_subject);
    options_.tell(
        fmt::format("{} serves {} as {}", self_.name, urls_without_secrets(options_.urls), describe({self_})));
    std::vector<std::future<void>> slots;
    slots.reserve(options_.slots.size());
    for (const EvaluatorMaker& maker : options_.slots) {
      slots.push_back(std::async(std::launch::async, [&] {
        try {
          work(maker, leave_.get_token());
        } catch (...) {
          leave_.request_stop();
          throw;
        }
      }));
    }
    answer_roll_calls(*roll_calls, leave_.get_token());
    Presence gone = self_;
    gone.slots = 0;
    connection_.publish({.subject = presence_subject, .bytes = gone.text()});
    for (std::future<void>& slot : slots) slot.get();
    return answered_;
  }

 private:
  void answer_roll_calls(Subscription& calls, const std::stop_token& stop) {
    std::set<std::string> versions{self_.version};
    bool was_up = true;
    Clock::time_point next_announcement;
    while (!stop.stop_requested()) {
      if (Clock::now() >= next_announcement) {
        connection_.publish({.subject = presence_subject, .bytes = self_.text()});
        next_announcement = deadline_after(lease_time() / 3);
      }
      const std::optional<Message> call = calls.next(beat_time(), stop);
      if (call) next_announcement = {};
      if (call && versions.insert(call->bytes).second) {
        options_.warn(fmt::format("a client is warpsmith {} and this is {}, so its jobs are not taken",
                                  call->bytes.substr(0, 40), self_.version));
      }
      if (const bool is_up = connection_.is_up(); std::exchange(was_up, is_up) != is_up) {
        options_.tell(is_up ? "the server is back" : "the server does not answer; trying again");
      }
      if (options_.idle_limit && busy_ == 0 && Clock::now() - last_busy_.load() > *options_.idle_limit) {
        leave_.request_stop();
      }
    }
  }

  void work(const EvaluatorMaker& maker, const std::stop_token& stop) {
    const Queue queue = queue_of(self_.kind);
    JobRunner runner(connection_, maker, options_.permissions);
    std::unique_ptr<Consumer> consumer;
    int reconnections = 0;
    for (Clock::time_point last_job = Clock::now(); !stop.stop_requested();) {
      if (Clock::now() - last_job > longest_open_while_idle) runner.clear();
      try {
        // A server that has restarted may have lost the queue.
        if (const int count = connection_.reconnections(); !consumer || count != reconnections) {
          consumer.reset();
          connection_.create(queue);
          consumer = connection_.consume(queue);
          reconnections = count;
        }
        if (const std::unique_ptr<Lease> lease = consumer->pull(2 * beat_time(), stop)) {
          take(*lease, runner, stop);
          last_job = Clock::now();
        }
      } catch (const Outage& outage) {
        if (connection_.is_up() && !has_complained_.exchange(true)) options_.warn(outage.what());
        consumer.reset();
        pause(beat_time(), stop);
      }
    }
  }

  void take(Lease& lease, JobRunner& runner, const std::stop_token& stop) {
    ++busy_;
    const Clock::time_point start = Clock::now();
    LeasedJob job(connection_, self_, lease);
    const LeasedJob::Ending ending = job.work(runner, stop);
    last_busy_ = Clock::now();
    --busy_;
    if (ending == LeasedJob::Ending::answered) {
      ++answered_;
      options_.tell(fmt::format("{} ({:.1f} s)", job.summary(), Seconds(Clock::now() - start).count()));
    } else if (ending == LeasedJob::Ending::failed) {
      options_.warn(job.summary());
      runner.clear();
      pause(beat_time(), stop);  // A broken machine is quick, and would otherwise take every job first.
    }
  }

  const WorkerOptions& options_;
  Connection& connection_;
  const Presence self_{
      unique_token(), name_of_process(), own_version(), options_.kind, static_cast<int>(options_.slots.size()),
      options_.nvrtc, options_.nvcc};
  std::stop_source leave_;
  std::atomic<int> answered_ = 0;
  std::atomic<int> busy_ = 0;
  std::atomic<Clock::time_point> last_busy_ = Clock::now();
  std::atomic<bool> has_complained_ = false;
};

}  // namespace

int serve(const WorkerOptions& options, const std::stop_token& stop) {
  const std::unique_ptr<Connection> connection = connect_patiently(options, stop);
  return connection ? Worker(options, *connection).serve(stop) : 0;
}

}  // namespace warpsmith::cluster
