#include "harness/launch/loaded_program.hpp"

#include <algorithm>
#include <climits>

#include "harness/launch/requests.hpp"

namespace warpsmith {
namespace {

using protocol::Request;

/// Past this many they run, so that a launcher that never returns meets its kernels' limits.
constexpr std::size_t max_pending_steps = 4096;
constexpr std::size_t max_quoted_bytes = 400;

template <class T, std::size_t Count>
Bytes bytes_of(std::span<T, Count> values) {
  const auto bytes = std::as_bytes(values);
  return {bytes.begin(), bytes.end()};
}

std::string text_of(const Bytes& payload) { return {reinterpret_cast<const char*>(payload.data()), payload.size()}; }

int line_of(const protocol::Message& message) { return static_cast<int>(message.line & INT_MAX); }

}  // namespace

LoadedProgram::LoadedProgram(const Program& program, Device& device, std::unique_ptr<LauncherLink> launcher)
    : device_(device), kernels_(program, device), launcher_(std::move(launcher)) {}

LaunchPlan LoadedProgram::call(const CallArguments& arguments) {
  // Its static initialisers come first, and may call the runtime too.
  if (!std::exchange(started_, true)) serve_until_idle();
  memory_.begin_call(arguments.tensors, arguments.for_replay);
  budget_ = CallBudget(arguments.tensors, memory_.most_bytes());
  host_tensors_ = arguments.host_tensors;
  recorder_ = {};
  conduct_ = ConductWatch(arguments.tensors);
  steps_run_ = 0;
  device_.begin_call();
  launcher_->reply({}, std::as_bytes(std::span(arguments.words)));
  serve_until_idle();
  device_.end_call();
  recorder_.plan.conduct = conduct_.finish();
  return std::move(recorder_.plan);
}

void LoadedProgram::serve_until_idle() {
  int line = 0;
  try {
    for (;; line = 0) {
      const Clock::time_point start = Clock::now();
      Packet packet = launcher_->receive();
      if (packet.message.request == Request::next_call) break;
      budget_.spend_request(Clock::now() - start, packet.payload.size());
      line = line_of(packet.message);
      const Answer answer = serve(packet);
      launcher_->reply(answer.words, answer.payload);
    }
  } catch (Rejection& rejection) {
    // A fault in what it asked for earlier comes first.
    run_pending();
    if (rejection.finding.line == 0 && rejection.finding.verdict == Verdict::launch_error)
      rejection.finding.line = line;
    throw;
  }
  run_pending();
}

LoadedProgram::Answer LoadedProgram::serve(Packet& packet) {
  const protocol::Message& message = packet.message;
  const protocol::Words& words = message.words;
  switch (message.request) {
    case Request::announce:
      kernels_.announce({words[0], words[1], text_of(packet.payload)});
      break;
    case Request::describe_device: {
      const protocol::DeviceFacts facts = facts_of(device_.spec());
      return {.payload = bytes_of(std::span(&facts, 1))};
    }
    case Request::describe_kernel: {
      const KernelInfo& kernel = kernels_.kernel(words[0]);
      return {kernels_.describe(kernel), bytes_of(std::span(kernel.parameter_sizes))};
    }
    case Request::allow_shared:
      kernels_.allow_shared(kernels_.kernel(words[0]), words[1]);
      break;
    case Request::allow_clusters:
      kernels_.allow_large_clusters(kernels_.kernel(words[0]), words[1] != 0);
      break;
    case Request::resident_blocks:
      return {{kernels_.resident_blocks(kernels_.kernel(words[0]), words[1], words[2])}};
    case Request::resident_clusters:
      return {{kernels_.resident_clusters(words)}};
    case Request::encode_tensor_map: {
      const TensorMapBytes map = device_.encode(requested_map(packet.payload, device_.spec()));
      return {.payload = bytes_of(std::span(map))};
    }
    case Request::free_memory:
      return {{memory_.free_bytes()}};
    case Request::is_device_address:
      return {{memory_.holds({words[0], 1}) ? 1U : 0U}};
    case Request::find_variable: {
      const Extent variable = kernels_.variable(words[0]);
      memory_.add_variable(variable);
      return {{variable.address, variable.bytes}};
    }
    case Request::peek:
      return {.payload = peek({words[0], words[1]})};
    case Request::allocate:
      return {{allocate(message)}};
    case Request::release:
      release(message);
      break;
    case Request::launch:
      enqueue(kernels_.launch(words, packet.payload), message);
      break;
    case Request::fill:
    case Request::copy:
      if (std::optional<Operation> transfer = requested_transfer(message)) enqueue(std::move(*transfer), message);
      break;
    case Request::upload:
      if (!packet.payload.empty()) enqueue(Upload{words[0], std::move(packet.payload)}, message);
      break;
    case Request::download:
      return {.payload = download(message)};
    case Request::record_event:
    case Request::wait_for_event:
    case Request::synchronize_device:
    case Request::synchronize_stream:
    case Request::synchronize_event:
      enqueue(requested_order(message), message);
      break;
    case Request::restage:
      conduct_.note_restaging(line_of(message));
      break;
    case Request::fail:
      throw Rejection(Verdict::launch_error, text_of(packet.payload).substr(0, max_quoted_bytes));
    case Request::next_call:
    case Request::unsupported:
      throw Rejection(Verdict::unsupported,
                      "the harness does not provide " + text_of(packet.payload).substr(0, max_quoted_bytes));
  }
  return {};
}

Address LoadedProgram::allocate(const protocol::Message& message) {
  if (message.words[0] == 0) return 0;
  if (memory_.has_retired()) run_before_return();
  const Extent buffer = memory_.allocate(message.words[0]);
  budget_.spend_transfer({buffer});
  if (message.words[1] != 0) enqueue(Lifetime{buffer}, message);
  return buffer.address;
}

void LoadedProgram::release(const protocol::Message& message) {
  const Extent buffer = memory_.retire(message.words[0]);
  if (message.words[1] != 0) return enqueue(Lifetime{buffer, true}, message);
  // cudaFree waits for the whole device.
  enqueue(Synchronize{}, message);
  run_pending();
  memory_.release(buffer.address);
}

Bytes LoadedProgram::download(const protocol::Message& message) {
  const Extent from{message.words[0], message.words[1]};
  if (from.bytes == 0) return {};
  if (from.bytes > max_payload_bytes && memory_.holds(from)) {
    throw Rejection(Verdict::unsupported, "the launcher copies more than 1 GiB to the host at once");
  }
  enqueue(Download{from}, message);
  if (message.words[2] != 0) enqueue(Synchronize{Synchronize::Scope::stream}, message);
  recorder_.plan.bytes_read_back += from.bytes;
  run_before_return();
  return std::move(downloaded_);
}

Bytes LoadedProgram::peek(const Extent& range) {
  const auto holds = [&](const Extent& tensor) { return lies_in(range, tensor); };
  if (std::ranges::none_of(host_tensors_, holds)) {
    throw Rejection(Verdict::rule_violation, "the launcher reads device memory without a copy");
  }
  if (range.bytes > max_payload_bytes) throw Rejection(Verdict::unsupported, "a tensor on the host is over 1 GiB");
  budget_.spend_transfer({range});
  if (steps_run_ < recorder_.plan.steps.size()) run_before_return();
  Bytes data(range.bytes);
  if (!data.empty()) device_.read(range.address, data);
  return data;
}

void LoadedProgram::enqueue(Operation operation, const protocol::Message& message) {
  if (is_work(operation)) {
    for (const Footprint& footprint : footprints_of(operation)) {
      memory_.require(footprint, describe(operation));
      budget_.spend_transfer(footprint);
    }
  }
  Step step{std::move(operation), message.stream, line_of(message)};
  conduct_.add(step);
  recorder_.add(std::move(step));
  if (recorder_.plan.steps.size() - steps_run_ > max_pending_steps) run_before_return();
}

void LoadedProgram::run_before_return() {
  recorder_.expect_overlaps();
  run_pending();
}

void LoadedProgram::run_pending() {
  const std::vector<Step>& steps = recorder_.plan.steps;
  // All count as run at once, so that none runs after a fault.
  for (const Step& step : std::span(steps).subspan(std::exchange(steps_run_, steps.size()))) run(step);
}

void LoadedProgram::run(const Step& step) {
  const Operation& operation = step.operation;
  device_.begin_step(step);
  if (const auto* kernel = std::get_if<Launch>(&operation)) device_.launch(*kernel);
  if (const auto* fill = std::get_if<Fill>(&operation)) device_.fill(*fill);
  if (const auto* copy = std::get_if<Copy>(&operation)) device_.copy(*copy);
  if (const auto* rows = std::get_if<Rows>(&operation)) device_.repeat(*rows);
  if (const auto* upload = std::get_if<Upload>(&operation)) device_.write(upload->to, upload->data);
  if (const auto* download = std::get_if<Download>(&operation)) {
    downloaded_.assign(download->from.bytes, {});
    device_.read(download->from.address, downloaded_);
  }
  if (const auto* lifetime = std::get_if<Lifetime>(&operation); lifetime != nullptr && lifetime->ends) {
    memory_.release(lifetime->buffer.address);
  }
}

}  // namespace warpsmith
