#include "harness/worker/job_json.hpp"

#include <nlohmann/json.hpp>

#include "harness/evaluation_json.hpp"

namespace warpsmith {
namespace {

template <class AnyJob, class Visit>
void visit_job(AnyJob& job, Visit visit) {
  // A new member of Job does not compile until it is named here.
  auto& [source, file_name, seed, measure, faithful, full_counters, rivals, check_task, only_calls, first_calls,
         disassemble, declared_size, sample_only, python_rivals, known_programs] = job;
  visit("source", source);
  visit("file_name", file_name);
  visit("seed", seed);
  visit("measure", measure);
  visit("faithful", faithful);
  visit("full_counters", full_counters);
  visit("rivals", rivals);
  visit("check_task", check_task);
  visit("only_calls", only_calls);
  visit("first_calls", first_calls);
  visit("disassemble", disassemble);
  visit("declared_size", declared_size);
  visit("sample_only", sample_only);
  visit("python_rivals", python_rivals);
  visit("known_programs", known_programs);
}

}  // namespace

Json job_to_json(const Job& job) {
  Json object;
  visit_job(job, [&](const char* key, const auto& member) { object[key] = member; });
  return object;
}

Job job_from_json(const Json& object) {
  Job job;
  visit_job(job, [&](const char* key, auto& member) { object.at(key).get_to(member); });
  return job;
}

Json reply_to_json(const Evaluation& evaluation) {
  return {{"evaluation", evaluation_to_json(evaluation)}, {"failing_calls", evaluation.failing_calls}};
}

Evaluation reply_from_json(const Json& object) {
  Evaluation evaluation = evaluation_from_json(object.at("evaluation"));
  evaluation.failing_calls = object.at("failing_calls");
  return evaluation;
}

}  // namespace warpsmith
