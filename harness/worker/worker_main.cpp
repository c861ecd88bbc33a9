#include "harness/worker/worker_main.hpp"

#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "harness/base/error.hpp"
#include "harness/base/notices.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/infer/inference.hpp"
#include "harness/judge.hpp"
#include "harness/task/task_request.hpp"
#include "harness/worker/frames.hpp"
#include "harness/worker/job_json.hpp"

namespace warpsmith {
namespace {

constexpr int channel_number = 3;

/// The pool's own copies of the files win, so that editing them during a run changes nothing.
Task task_from(const Json& setup) {
  TaskRequest request = task_request_from_json(setup.at("task"));
  request.run_python = setup.at("run_python");
  Task task = load_task(request);
  if (task.definition != setup.at("definition").get<std::string>())
    throw InputError(task.file.string() + " changed during the run");
  task.baseline.text = setup.at("baseline");
  if (task.reference) task.reference->text = setup.at("reference");
  for (Rival& rival : task.rivals) rival.source.text = setup.at("rivals").at(rival.name);
  return task;
}

DeviceChoice device_from(const Json& setup) {
  DeviceChoice device = choose_device(setup.at("device"));
  if (setup.contains("max_memory_bytes")) device.max_memory_bytes = setup["max_memory_bytes"].get<std::uint64_t>();
  if (setup.contains("max_kernel_seconds")) device.max_kernel_seconds = setup["max_kernel_seconds"].get<double>();
  return device;
}

void serve(const Channel& channel) {
  Json frame;
  const auto receive = [&] { return receive_frame(channel, frame, Clock::time_point::max()) == Channel::Status::done; };
  const auto send = [&](const Json& message) { static_cast<void>(send_frame(channel, message)); };
  const auto reply = [&](const Judge& judge, const Evaluation& evaluation) {
    for (const std::string& text : take_notices()) send({{"notice", text}});
    Json message = reply_to_json(evaluation);
    message["spent"] = judge.is_spent();
    send(message);
  };
  const auto waited = [&](Seconds time) { send({{"waited", time.count()}}); };
  const auto notice = [&](const std::string& text) { send({{"notice", text}}); };
  const auto before_rivals = [&](const Evaluation& so_far) { send({{"before_rivals", evaluation_to_json(so_far)}}); };

  if (!receive()) return;
  if (frame.contains("infer"))
    return send({{"inference", to_json(infer_task(inference_request_from_json(frame["infer"])))}});
  Judge judge(task_from(frame), device_from(frame), {waited, notice, before_rivals});
  for (const Json& axes : frame.value("also_timed", Json::array())) judge.also_time(axes_from_json(axes));
  reply(judge, judge.blank_evaluation());
  while (!judge.is_spent() && receive()) {
    reply(judge, judge.evaluate(job_from_json(frame.at("job")), frame.at("threads")));
  }
}

/// A worker in the middle of a long evaluation must not outlive a pool that was killed.
void exit_when_abandoned() {
  std::thread([] {
    pollfd hang_up{channel_number, POLLRDHUP, 0};
    while (poll(&hang_up, 1, -1) <= 0) {
    }
    _exit(0);
  }).detach();
}

}  // namespace

int worker_main() {
  // Tensors of the same sizes come and go with every candidate. Keeping their pages saves faulting them in again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 29);
  const Channel channel{Descriptor(channel_number)};
  exit_when_abandoned();
  try {
    serve(channel);
  } catch (const InputError& error) {
    static_cast<void>(send_frame(channel, {{"input_error", error.what()}}));
  } catch (const EnvironmentError& error) {
    static_cast<void>(send_frame(channel, {{"environment_error", error.what()}}));
  }
  return 0;
}

}  // namespace warpsmith
