#include "harness/worker/inference_worker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/infer/reading/active_text.hpp"
#include "harness/task/task_file.hpp"
#include "harness/worker/worker_process.hpp"

namespace warpsmith {
namespace {

constexpr Seconds time_limit{600};

/// Of the task's source and the headers that its flags lead to.
std::string hash_of_sources(const Path& asked, const Inference& inference) {
  const Path& file = inference.includer.empty() ? asked : inference.includer;
  const std::string source = read_source(file).text;
  std::string hash = content_hash({source});
  for (const SourceFile& header : local_headers(source, infer::include_folders(file, inference.compile_flags)))
    hash = content_hash({hash, header.text});
  return hash;
}

// An entry is the hash of the rest, then CBOR. A flipped bit in a task would change verdicts and still parse.
std::optional<Inference> cached(const Path& entry, const Path& file) {
  try {
    const std::string bytes = read_file(entry);
    const std::string_view body = std::string_view(bytes).substr(std::min(content_hash({}).size(), bytes.size()));
    if (!bytes.starts_with(content_hash({body}))) return std::nullopt;
    const Json kept = Json::from_cbor(body);
    Inference inference = inference_from_json(kept.at("inference"));
    if (kept.at("sources") == hash_of_sources(file, inference)) return inference;
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // There is no entry, or the file that included this one is gone.
  }
}

void cache_inference(const Path& entry, const Path& file, const Inference& inference) {
  std::string body;
  Json::to_cbor(Json{{"inference", to_json(inference)}, {"sources", hash_of_sources(file, inference)}}, body);
  try {
    write_file(entry, content_hash({body}) + body);
  } catch (const EnvironmentError&) {
    return;  // It is only worked out again next time.
  }
  drop_oldest(entry.parent_path());
}

}  // namespace

std::optional<Inference> infer_in_worker(const InferenceRequest& request, const std::stop_token& stop,
                                         const Path& program) {
  const std::string built = std::to_string(std::filesystem::last_write_time(program).time_since_epoch().count());
  const Path entry = cache_folder() / "inferences-1" / content_hash({built, json_text(to_json(request))});
  if (std::optional<Inference> known = cached(entry, request.file)) return known;

  WorkerProcess worker(program);
  Json reply;
  Channel::Status status = send_frame(worker.channel(), {{"infer", to_json(request)}});
  if (status == Channel::Status::done)
    status = receive_frame(worker.channel(), reply, deadline_after(time_limit), stop);
  if (status == Channel::Status::stopped) return std::nullopt;
  if (status != Channel::Status::done) {
    const std::string cause = status == Channel::Status::late ? fmt::format("took over {:.0f} s", time_limit.count())
                                                              : "ended in " + worker.end(status);
    throw EnvironmentError(
        fmt::format("working out the task of {} {}\nhelp: write a task.toml for it; docs/tasks.md shows how",
                    request.file.string(), cause));
  }
  throw_if_error(reply);
  Inference inference = inference_from_json(reply.at("inference"));
  if (request.draft.empty() && inference.outcome == Inference::Outcome::done)
    cache_inference(entry, request.file, inference);
  return inference;
}

}  // namespace warpsmith
