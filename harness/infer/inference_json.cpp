#include <nlohmann/json.hpp>

#include "harness/infer/inference.hpp"

namespace warpsmith {

Json to_json(const InferenceRequest& request) {
  return {{"file", request.file.string()}, {"compile_flags", request.compile_flags}, {"launcher", request.launcher},
          {"sizes", request.sizes},        {"emulated", request.emulated},           {"draft", request.draft.string()}};
}

InferenceRequest inference_request_from_json(const Json& object) {
  return {object.at("file").get<std::string>(),
          object.at("compile_flags"),
          object.at("launcher"),
          object.at("sizes"),
          object.at("emulated"),
          object.at("draft").get<std::string>()};
}

Json to_json(const Inference& inference) {
  return {{"outcome", static_cast<int>(inference.outcome)},
          {"problem", inference.problem},
          {"launchers", inference.launchers},
          {"descriptions", inference.descriptions},
          {"launcher", inference.launcher},
          {"compile_flags", inference.compile_flags},
          {"editable", inference.editable},
          {"definition", inference.definition},
          {"notes", inference.notes},
          {"default_sizes", inference.default_sizes},
          {"burden", inference.burden},
          {"guesses", inference.guesses},
          {"includer", inference.includer.string()},
          {"remarked_notes", inference.remarked_notes}};
}

Inference inference_from_json(const Json& object) {
  return {static_cast<Inference::Outcome>(object.at("outcome").get<int>()),
          object.at("problem"),
          object.at("launchers"),
          object.at("descriptions"),
          object.at("launcher"),
          object.at("compile_flags"),
          object.at("editable"),
          object.at("definition"),
          object.at("notes"),
          object.at("default_sizes"),
          object.at("burden"),
          object.at("guesses"),
          object.at("includer").get<std::string>(),
          object.at("remarked_notes")};
}

}  // namespace warpsmith
