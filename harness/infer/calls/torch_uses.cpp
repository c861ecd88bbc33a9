#include "harness/infer/calls/torch_uses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "harness/base/text.hpp"

namespace warpsmith::infer {
namespace {

using Tensors = std::map<std::string_view, std::size_t>;

constexpr int most_dimensions = 8;

std::optional<DType> dtype_of_constant(std::string_view word) {
  if (word.size() < 4 || word[0] != 'k' || std::isupper(static_cast<unsigned char>(word[1])) == 0) return std::nullopt;
  return dtype_named(word.substr(1));
}

/// The type in `name.data_ptr<T>()`, in a cast of `name.data_ptr()`, or in an accessor.
std::optional<DType> dtype_read_at(Code code, std::size_t at, const SourceView& view) {
  if (!is_at(code, at + 1, {"."}) || !is_word_at(code, at + 2)) return std::nullopt;
  if (is_at(code, at + 3, {"<"})) {
    const std::vector<Code> arguments = split_at_commas(part_of(code, at + 4, end_of_angles(code, at + 3)));
    return arguments.empty() ? std::nullopt : type_spelled(spelling_of(arguments[0]), view, {}).dtype;
  }
  const std::size_t star = at - (is_at(code, at - 1, {"("}) ? 3 : 2);
  if (!code[at + 2].text.ends_with("data_ptr") || !is_at(code, star, {"*"})) return std::nullopt;
  std::size_t first = star;
  while (first > 0 && !is_at(code, first - 1, {"(", "<"})) --first;
  return type_spelled(spelling_of(part_of(code, first, star)), view, {}).dtype;
}

/// The first constant such as `torch::kHalf` in the rest of the statement.
std::optional<DType> dtype_named_after(Code code, std::size_t at) {
  for (; at < code.size() && !is_at(code, at, {";", "&&", "||"}); ++at) {
    const std::string_view word = code[at].text;
    if (is_at(code, at - 2, {"ScalarType"}) && dtype_named(word)) return dtype_named(word);
    if (dtype_of_constant(word)) return dtype_of_constant(word);
  }
  return std::nullopt;
}

/// Without the brackets that macros put round their arguments.
std::vector<Token> simplified(Code body) {
  std::vector<Token> code;
  for (const Token& token : body) {
    const std::size_t open = code.size() - 2;
    const bool is_call = is_word_at(code, open - 1) || is_at(code, open - 1, {">", ">>>", ")", "]"});
    if (token == ")" && is_at(code, open, {"("}) && !is_call) {
      code.erase(code.end() - 2);
    } else {
      code.push_back(token);
    }
  }
  return code;
}

class TorchReader {
 public:
  TorchReader(Sketch& sketch, const SourceView& view) : sketch_(sketch), view_(view), uses_(sketch.tensors.size()) {}

  void read(const Function& function, const Tensors& tensors) {
    if (!visited_.insert(function.name).second) return;
    const std::vector<Token> code = simplified(function.body);
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (is_at(code, at, {";", "{", "}"})) statement_ = at + 1;
      if (tensors.contains(code[at].text) && is_at(code, at + 1, {"."})) read_use(code, at, tensors);
      if (const std::optional<Dimension> dimension = dimension_at(code, at, tensors))
        read_dimension(code, at, *dimension, tensors);
    }
    for (const CallSite& call : function.calls) {
      const Function* callee = call.is_launch() ? nullptr : view_.callee_of(call);
      Tensors passed;
      for (std::size_t i = 0; callee != nullptr && i < std::min(call.arguments.size(), callee->parameters.size());
           ++i) {
        if (call.arguments[i].size() == 1 && tensors.contains(call.arguments[i][0].text))
          passed[callee->parameters[i].name] = tensors.at(call.arguments[i][0].text);
      }
      if (!passed.empty()) read(*callee, passed);
    }
  }

  void apply(const Tensors& tensors) {
    const auto first_asked = std::ranges::find_if(uses_, [](const Uses& uses) { return uses.rank > 0; });
    for (const auto& [name, position] : tensors) {
      const Uses& uses = uses_[position];
      sketch_.tensors[position].dtype = uses.checked.value_or(uses.read.value_or(DType::f32));
      if (!uses.checked && !uses.read) sketch_.notes.push_back(fmt::format("`{}` is taken to hold f32.", name));
    }
    std::optional<std::size_t> first_counted;
    for (std::size_t position = 0; position < uses_.size(); ++position) {
      if (std::ranges::count(tensors, position, &Tensors::value_type::second) == 0) continue;
      Uses& uses = uses_[position];
      // Tensors that are only counted go together, as those of an elementwise operation do.
      const std::size_t like =
          first_asked != uses_.end() ? first_asked - uses_.begin() : first_counted.value_or(position);
      if (uses.rank == 0 && uses.is_counted && !first_counted) first_counted = position;
      name_dimensions(position, uses.rank == 0 && uses.is_counted ? like : position);
    }
  }

 private:
  struct Uses {
    std::optional<DType> checked;
    std::optional<DType> read;
    int rank = 0;
    bool is_counted = false;  ///< All of its dimensions matter.
  };

  struct Dimension {
    std::size_t tensor = 0;
    int index = 0;
    std::size_t end = 0;

    [[nodiscard]] std::string key() const { return fmt::format("#{}#{}", tensor, index); }
  };

  static std::optional<int> number_in(Code code) {
    const std::optional<Number> number = value_of(code, [](const std::string&) { return std::nullopt; });
    if (!number || std::abs(number->value) > most_dimensions) return std::nullopt;
    return static_cast<int>(number->value);
  }

  /// `x.size(1)`, `x.sizes()[1]`, or `shape[1]` after `shape = x.sizes()`.
  [[nodiscard]] std::optional<Dimension> dimension_at(Code code, std::size_t at, const Tensors& tensors) const {
    if (at >= code.size()) return std::nullopt;
    const bool is_shape = shapes_.contains(code[at].text);
    const bool is_member = tensors.contains(code[at].text) && is_at(code, at + 2, {"size", "sizes"});
    const std::size_t open = at + (is_shape ? 1 : is_at(code, at + 2, {"size"}) ? 3 : 5);
    if ((!is_shape && !is_member) || !is_at(code, open, {"(", "["})) return std::nullopt;
    const std::optional<int> index = number_in(inside(code, open));
    if (!index) return std::nullopt;
    const std::size_t tensor = (is_shape ? shapes_ : tensors).at(code[at].text);
    const int from_start = *index >= 0 ? *index : std::max({uses_[tensor].rank, 2, -*index}) + *index;
    return Dimension{tensor, from_start, partner_of(code, open) + 1};
  }

  void read_use(Code code, std::size_t at, const Tensors& tensors) {
    Uses& uses = uses_[tensors.at(code[at].text)];
    if (!uses.read) uses.read = dtype_read_at(code, at, view_);
    const bool asks_type =
        is_at(code, at + 2, {"dtype", "scalar_type"}) || is_at(code, at + 6, {"dtype", "scalarType"});
    const std::size_t test = find_outside_brackets(code, {"==", "!=", ")", ";", ","}, at);
    if (asks_type && !uses.checked && is_at(code, test, {"==", "!="})) uses.checked = dtype_named_after(code, test);
    if (is_at(code, at + 2, {"dim", "ndimension"}) && is_at(code, test, {"==", "!="}))
      uses.rank = std::max(uses.rank, number_in(part_of(code, test + 1, test + 2)).value_or(0));
    if (is_at(code, at + 2, {"sizes"}) && is_at(code, at - 1, {"="}) && is_at(code, at + 5, {";"}))
      shapes_[code[at - 2].text] = tensors.at(code[at].text);
    const bool loops = is_at(code, at + 2, {"size"}) && !dimension_at(code, at, tensors);
    uses.is_counted = uses.is_counted || loops || is_at(code, at + 2, {"numel", "nbytes"});
  }

  void read_dimension(Code code, std::size_t at, const Dimension& dimension, const Tensors& tensors) {
    uses_[dimension.tensor].rank = std::max(uses_[dimension.tensor].rank, dimension.index + 1);
    leaders_.emplace(dimension.key(), dimension.key());
    std::size_t before = at - 1;
    while (is_at(code, before, {"(", ")", "<", ">", "static_cast"}) ||
           (before < code.size() && plain_dtype(code.subspan(before, 1))))
      --before;
    std::size_t after = dimension.end;
    while (is_at(code, after, {")"})) ++after;
    if (is_at(code, before, {"="}) && is_at(code, after, {";", ","}) && is_word_at(code, before - 1))
      return unite(dimension.key(), std::string(code[before - 1].text));
    const bool is_check =
        is_at(code, dimension.end, {"!="}) ||
        (is_at(code, dimension.end, {"=="}) && is_named_like(code[statement_].text, {"check", "assert"}));
    if (!is_check) return;
    const std::size_t other = dimension.end + 1;
    if (const std::optional<Dimension> same = dimension_at(code, other, tensors)) {
      if (is_at(code, same->end, {")", ",", "&&", "||"})) unite(dimension.key(), same->key());
    } else if (is_at(code, other + 1, {")", ",", "&&", "||"})) {
      const std::optional<Number> fixed =
          value_of(code.subspan(other, 1), [&](const std::string& name) { return view_.constant(name); });
      unite(dimension.key(), fixed ? fmt::format("{:.0f}", fixed->value) : std::string(code[other].text));
    }
  }

  [[nodiscard]] std::string leader_of(std::string key) const {
    while (leaders_.contains(key) && leaders_.at(key) != key) key = leaders_.at(key);
    return key;
  }

  /// A number leads, then a parameter, then a variable's name.
  void unite(const std::string& first, const std::string& second) {
    const auto weight = [&](const std::string& key) {
      return is_numeral(key) ? 3 : is_parameter(key) ? 2 : key[0] != '#' ? 1 : 0;
    };
    std::pair ends(leader_of(first), leader_of(second));
    if (weight(ends.second) > weight(ends.first)) std::swap(ends.first, ends.second);
    leaders_[ends.second] = ends.first;
  }

  static bool is_numeral(const std::string& key) { return std::isdigit(static_cast<unsigned char>(key[0])) != 0; }
  [[nodiscard]] bool is_parameter(const std::string& key) const {
    return std::ranges::count(sketch_.sizes, key, &SizeSketch::name) > 0;
  }

  void name_dimensions(std::size_t position, std::size_t like) {
    TensorSketch& tensor = sketch_.tensors[position];
    const bool is_counted = uses_[position].is_counted;
    for (int index = 0; index < std::max(uses_[like].rank, 1); ++index) {
      const std::string key = Dimension{like, index}.key();
      const std::string leader = leader_of(key);
      if (!leaders_.contains(key) && !is_counted) {
        tensor.dims.emplace_back();
      } else if (is_numeral(leader) || is_parameter(leader)) {
        tensor.dims.push_back(leader);
      } else {
        const std::string plain = uses_[like].rank == 0 ? "n" : fmt::format("{}_{}", tensor.name, index);
        tensor.dims.push_back(sketch_.claim(leader[0] == '#' ? plain : leader));
        sketch_.sizes.push_back({tensor.dims.back()});
        leaders_[leader] = tensor.dims.back();
        leaders_.emplace(key, tensor.dims.back());
      }
    }
    if (std::ranges::count(tensor.dims, "") > 0) return;
    tensor.allocated = fmt::format("{}ULL * {}", info(tensor.dtype).bytes, join(tensor.dims, " * "));
  }

  Sketch& sketch_;
  const SourceView& view_;
  std::vector<Uses> uses_;
  std::map<std::string, std::string> leaders_;  ///< Of the sets of dimensions and variables that are equal.
  Tensors shapes_;
  Names visited_;
  std::size_t statement_ = 0;
};

/// The names in the launcher's last `return`.
std::vector<Code> returned_by(const Function& launcher) {
  std::size_t last = launcher.body.size();
  for (std::size_t at = 0; (at = find_run(launcher.body, {"return"}, at)) < launcher.body.size(); ++at) last = at;
  const Code value = part_of(launcher.body, last + 1, find_run(launcher.body, {";"}, last));
  const std::size_t open = find_outside_brackets(value, {"(", "{"});
  const bool is_list = has_run(launcher.head, {"<"}) || has_run(value, {"move"});
  return is_list && open < value.size() ? split_at_commas(inside(value, open)) : std::vector{value};
}

DType dtype_returned(std::string_view name, Code body, const SourceView& view, DType otherwise) {
  const std::size_t made = find_run(body, {name, "="});
  if (const std::optional<DType> named = dtype_named_after(body, made)) return *named;
  for (std::size_t at = 0; (at = find_run(body, {name, "."}, at)) < body.size(); ++at) {
    if (const std::optional<DType> read = dtype_read_at(body, at, view)) return *read;
  }
  return otherwise;
}

void add_returned(Sketch& sketch, const Function& launcher, const Tensors& parameters, const SourceView& view) {
  const std::vector<Code> values = returned_by(launcher);
  const std::string result = sketch.claim("returned");
  const std::string call = sketch.call[0];
  sketch.probe_call = {fmt::format("auto {} = {};", result, call)};
  sketch.call = sketch.probe_call;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string_view variable = values[i].size() == 1 ? values[i][0].text : "out";
    if (parameters.contains(variable)) continue;
    const std::string name = sketch.claim(variable);
    const DType dtype = dtype_returned(variable, launcher.body, view, sketch.tensors[0].dtype);
    sketch.tensors.push_back({.name = name, .dtype = dtype, .is_returned = true, .dims = {""}});
    const std::string part = has_run(launcher.head, {"vector"}) ? fmt::format("{}[{}]", result, i)
                             : has_run(launcher.head, {"<"})    ? fmt::format("std::get<{}>({})", i, result)
                                                                : result;
    sketch.call.push_back(fmt::format("{} = {};", name, part));
    // Its size is not known yet, so a probe copies it.
    sketch.probe_call.push_back(fmt::format(
        "cudaMemcpy({0}.data_ptr(), {1}.data_ptr(), {1}.numel() * {1}.element_size(), cudaMemcpyDeviceToDevice);", name,
        part));
  }
  if (sketch.call.size() == 1) sketch.call = {call};
  if (sketch.call.size() == 2 && !has_run(launcher.head, {"<"}))
    sketch.call = {sketch.tensors.back().name + " = " + call};
}

}  // namespace

void read_torch_uses(Sketch& sketch, const Function& launcher,
                     const std::vector<std::pair<std::string_view, std::size_t>>& parameters, const SourceView& view) {
  const Tensors tensors(parameters.begin(), parameters.end());
  TorchReader reader(sketch, view);
  reader.read(launcher, tensors);
  reader.apply(tensors);
  if (has_run(launcher.head, {"Tensor"})) add_returned(sketch, launcher, tensors, view);
}

}  // namespace warpsmith::infer
