#include "harness/verify/cases/call_record.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/task/relations.hpp"
#include "harness/verify/processor.hpp"

namespace warpsmith {
namespace {

constexpr int record_format = 1;
constexpr int most_times = 100'000;

/// In the order of Depth.
constexpr std::array<std::string_view, 3> depth_names{"whole", "sampled_blocks", "launches_only"};

/// Of the scalars and the start of each input: a tensor may be far too large to draw.
std::string hash_of_inputs(const Task& task, const Case& test) {
  constexpr std::size_t most_elements = 1 << 16;
  std::string hash = json_text(draw_scalars(task, test).scalars);
  for (const Tensor& tensor : task.tensors) {
    if (!tensor.is_input()) continue;
    const std::size_t count = std::min(tensor.elements(test.axes), most_elements);
    std::string data(count * info(tensor.dtype).bytes, 0);
    sweep::Draw{source_of(task, &tensor - task.tensors.data(), test),
                Array::on_host(std::as_bytes(std::span(data)), tensor.dtype).elements}({0, count});
    hash = content_hash({hash, data});
  }
  return content_hash({hash});
}

Json write(const Call& call) {
  const Case& test = call.test;
  Json object{{"axes", axes_to_json(test.axes)},
              {"values", name_of(test.values)},
              {"seed", test.seed},
              {"redraw", test.redraw},
              {"redrawn", {test.redrawn.tensor, test.redrawn.from, test.redrawn.to}},
              {"scalars", test.scalars},
              {"planted", test.planted},
              {"gains", test.gains},
              {"reuses_tensors", call.reuses_tensors},
              {"times", call.times},
              {"idle", call.is_idle}};
  for (const auto& [tensor, element, is_down] : test.pokes) object["pokes"].push_back({tensor, element, is_down});
  if (call.exchanged) object["exchanged"] = *call.exchanged;
  return object;
}

bool fits_task(const Call& call, const Task& task) {
  const Case& test = call.test;
  if (!is_legal(task, test.axes) || call.times < 1 || call.times > most_times) return false;
  const std::size_t tensors = task.tensors.size();
  const auto is_in_a_tensor = [&](const Poke& poke) { return poke.tensor < tensors; };
  const auto& [redrawn, from, to] = test.redrawn;
  return (!call.exchanged || std::max(call.exchanged->first, call.exchanged->second) < tensors) &&
         test.gains.size() <= tensors && std::ranges::all_of(test.pokes, is_in_a_tensor) &&
         std::cmp_less(redrawn, tensors) && from >= 0 && from <= to && to <= 1;
}

Call read_call(const Task& task, const Json& object) {
  const std::optional<Values> values = values_named(object.at("values").get<std::string>());
  Call call{
      {axes_from_json(object.at("axes")), values.value_or(Values::normal), object.at("seed"), object.at("redraw")},
      object.at("reuses_tensors"),
      object.at("times"),
      object.at("idle")};
  const Json& part = object.at("redrawn");
  call.test.redrawn = {part.at(0), part.at(1), part.at(2)};
  object.at("scalars").get_to(call.test.scalars);
  object.at("planted").get_to(call.test.planted);
  object.at("gains").get_to(call.test.gains);
  for (const Json& poke : object.value("pokes", Json::array())) {
    call.test.pokes.push_back({poke.at(0), poke.at(1), poke.at(2)});
  }
  if (object.contains("exchanged")) object.at("exchanged").get_to(call.exchanged.emplace());
  if (!values || !fits_task(call, task)) throw InputError("the saved calls do not fit the task");
  return call;
}

}  // namespace

int CallRecord::count() const {
  int count = 0;
  for (const Call& call : calls) count += call.times;
  return count;
}

std::string record_to_text(const Task& task, const CallRecord& record) {
  Json object{{"format", record_format},
              {"depth", depth_names.at(static_cast<std::size_t>(record.depth))},
              {"on_gpu", record.is_on_gpu},
              {"inputs_hash", hash_of_inputs(task, record.calls.back().test)}};
  for (const Call& call : record.calls) object["calls"].push_back(write(call));
  return json_text(object);
}

CallRecord record_from_text(const Task& task, const std::string& text) {
  try {
    const Json object = Json::parse(text);
    const auto* depth = std::ranges::find(depth_names, object.at("depth").get<std::string>());
    if (object.at("format") != record_format || depth == depth_names.end()) {
      throw InputError("the saved calls need a newer warpsmith");
    }
    CallRecord record{static_cast<Depth>(depth - depth_names.begin()), object.at("on_gpu")};
    for (const Json& call : object.at("calls")) record.calls.push_back(read_call(task, call));
    if (record.calls.empty() || object.at("inputs_hash") != hash_of_inputs(task, record.calls.back().test)) {
      throw InputError(
          "the inputs do not come out as they were saved: the case was edited, or is another version's\n"
          "help: run `warpsmith verify` again");
    }
    return record;
  } catch (const Json::exception& error) {
    throw InputError(std::string("the saved calls are damaged: ") + error.what());
  }
}

}  // namespace warpsmith
