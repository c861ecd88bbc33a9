#include "knowledge_base/operator_kind.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "knowledge_base/words.hpp"

namespace warpsmith {
namespace {

/// In FLOPs a byte. No pass over the data alone comes near it.
constexpr double intensity_of_products = 12;
constexpr std::size_t stencil_points = 4;

/// The launcher's name and the kernels', but not the arguments', which may be called anything.
std::string function_names(const Task& task, const WorkloadProfile* profile) {
  std::string names = task.name + " " + task.call.substr(0, task.call.find_first_of("(<"));
  if (profile == nullptr) return names;
  for (const KernelProfile& kernel : profile->kernels) names += " " + kernel.name;
  return names;
}

/// What a file's tokens show of its work.
struct CodePatterns {
  explicit CodePatterns(std::string_view code) : tokens(tokenize(code)) {
    std::vector<std::size_t> open;
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (tokens[i] == "[") open.push_back(i);
      if (tokens[i] != "]" || open.empty()) continue;
      const auto index = std::span(tokens).subspan(open.back(), i - open.back());
      indices[tokens[open.back() - 1].text].insert(without_layout(index));
      open.pop_back();
    }
  }

  [[nodiscard]] bool calls(std::initializer_list<std::string_view> parts) const {
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
      const auto is_in_name = [&](std::string_view part) { return contains(tokens[i].text, part); };
      if (tokens[i + 1] == "(" && std::ranges::any_of(parts, is_in_name)) return true;
    }
    return false;
  }

  /// Whether an array is indexed in several ways, of which one ends in "- 1" and one in "+ 1".
  [[nodiscard]] bool reads_neighbours() const {
    return std::ranges::any_of(indices, [](const auto& array) {
      const auto has = [&](std::string_view step) {
        return std::ranges::any_of(array.second, [&](const std::string& index) {
          return replace_all(replace_all(index, " ", ""), "\n", "").ends_with(step);
        });
      };
      return array.second.size() >= stencil_points && has("-1") && has("+1");
    });
  }

  std::vector<Token> tokens;
  std::map<std::string_view, std::set<std::string>> indices;  ///< By array.
};

struct TensorSizes {
  double largest_input = 0;
  double largest_output = 0;
  int integer_inputs = 0;
  int float_inputs = 0;
  bool has_float_output = false;
};

TensorSizes sizes_of(const Task& task) {
  TensorSizes sizes;
  for (const Tensor& tensor : task.tensors) {
    const double elements = task.workloads.empty() ? 1 : static_cast<double>(tensor.elements(task.workloads[0].axes));
    const bool is_float = info(tensor.dtype).is_float();
    if (tensor.is_input()) {
      sizes.largest_input = std::max(sizes.largest_input, elements);
      ++(is_float ? sizes.float_inputs : sizes.integer_inputs);
    }
    if (tensor.is_output()) {
      sizes.largest_output = std::max(sizes.largest_output, elements);
      sizes.has_float_output |= is_float;
    }
  }
  return sizes;
}

std::string kind_by_its_work(const Task& task, std::string_view code, const WorkloadProfile* profile) {
  const CodePatterns patterns(code);
  const TensorSizes sizes = sizes_of(task);
  const bool has_no_maths = profile != nullptr && profile->bytes > 0 && profile->flops == 0;
  const bool is_indexed = sizes.integer_inputs > 0 && sizes.float_inputs > 0;
  const bool shrinks = sizes.largest_input > 8 * sizes.largest_output;
  if (profile != nullptr && profile->intensity() > intensity_of_products) {
    if (patterns.calls({"exp"})) return "attention";
    return patterns.calls({"sqrt"}) ? "scientific" : "gemm";
  }
  if (is_indexed) return sizes.integer_inputs > 1 && !has_no_maths ? "sparse" : "lookup";
  if (shrinks) return patterns.calls({"atomic"}) && !sizes.has_float_output ? "histogram" : "reduction";
  if (patterns.reads_neighbours()) return "stencil";
  if (has_no_maths) return "data movement";
  const bool combines = patterns.calls({"__syncthreads", "__shfl"}) ||
                        std::ranges::count(patterns.tokens, std::string_view("for"), &Token::text) > 1;
  if (combines && patterns.calls({"exp", "sqrt"})) return "normalization";
  return patterns.calls({"__syncthreads", "__shfl_up"}) ? "scan" : "elementwise";
}

}  // namespace

std::vector<std::string> operator_kinds(const Playbook& playbook, const Task& task, std::string_view code,
                                        const WorkloadProfile* profile) {
  std::vector<std::string> found = playbook.operators_in(function_names(task, profile));
  if (found.empty()) found.push_back(kind_by_its_work(task, code, profile));
  if (const std::string declared = playbook.operator_for(task.category); !declared.empty()) {
    std::erase(found, declared);
    found.insert(found.begin(), declared);
  }
  return found;
}

}  // namespace warpsmith
