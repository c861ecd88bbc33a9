#include "harness/compile/call_glue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/compile/torch.hpp"
#include "harness/task/layout.hpp"

namespace warpsmith {
namespace {

// Every name has our prefix, since the user's macros are still defined. C++ has two types each for an 8-bit and a
// 64-bit integer, and kernels use both.
constexpr std::string_view preamble = R"(
#line 1 "task call"
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
template <class warpsmith_a, class warpsmith_b> struct warpsmith_either {
  warpsmith_a* warpsmith_pointer;
  operator warpsmith_a*() const { return warpsmith_pointer; }
  operator warpsmith_b*() const { return (warpsmith_b*)warpsmith_pointer; }
};
#undef stream
extern "C" cudaStream_t warpsmith_stream();
extern "C" void* warpsmith_host_tensor(unsigned long, unsigned long);
)";

constexpr std::string_view glue_opening = R"(#line 1 "task call"
extern "C" void warpsmith_call(const unsigned long* warpsmith_words) {
  const cudaStream_t stream = warpsmith_stream();
)";

/// So that a compiler's message names the key.
std::string under_key(std::string_view key, const std::string& code) {
  return code.empty() ? "" : fmt::format("\n#line 1 \"task {}\"\n{}\n;\n", key, code);
}

std::string_view twin_of(DType dtype) {
  if (dtype == DType::i8) return "char";
  if (dtype == DType::i64) return "long long";
  return dtype == DType::u64 ? "unsigned long long" : "";
}

/// Its address is one word, and its bytes, extents and strides start at another.
std::string pointer_declaration(const Tensor& tensor, Precision precision, std::size_t address, std::size_t sizes) {
  const std::string_view type = info(stored_as(tensor.dtype, precision)).cpp_type;
  const std::string_view twin = twin_of(tensor.dtype);
  std::string value = fmt::format("warpsmith_words[{}]", address);
  if (tensor.is_on_host)
    value = fmt::format("({0} ? warpsmith_host_tensor({0}, warpsmith_words[{1}]) : 0)", value, sizes);
  const std::string declared =
      twin.empty() ? fmt::format("{}*", type) : fmt::format("warpsmith_either<{}, {}>", type, twin);
  return fmt::format("  {} {}{{({}*){}}};\n", declared, tensor.name, type, value);
}

std::string torch_declaration(const Task& task, const Tensor& tensor, Precision precision, std::size_t address,
                              std::size_t sizes) {
  const std::size_t rank = tensor.shape.size();
  const auto list = [&](std::size_t first) {
    return fmt::format("{{(const long*)warpsmith_words + {}, (const long*)warpsmith_words + {}}}", first, first + rank);
  };
  return fmt::format("  warpsmith_torch::Argument<{0}> {1}(({0}*)warpsmith_words[{2}], {3}, {4}, {5});\n",
                     info(stored_as(tensor.dtype, precision)).cpp_type, tensor.name, address, list(sizes + 1),
                     list(sizes + 1 + rank), is_returned(task, tensor));
}

}  // namespace

std::string call_glue(const Task& task, Precision precision) {
  std::string glue = under_key("launcher", task.launcher) + std::string(preamble) + under_key("state", task.state);
  glue += glue_opening;
  // In the call a name is the task's, even if the file's `main` has a macro of that name.
  const auto claim = [&](const auto& named) {
    for (const auto& each : named) glue += "#undef " + each.name + "\n";
  };
  claim(task.axes);
  claim(task.tensors);
  claim(task.scalars);
  std::size_t word = 0;
  const std::size_t stage = task.axes.size() + task.tensors.size() + task.scalars.size();
  std::size_t sizes = stage + 1;
  for (const Axis& axis : task.axes) glue += fmt::format("  int {} = (int)warpsmith_words[{}];\n", axis.name, word++);
  const bool is_torch = takes_torch_tensors(task, precision);
  for (const Tensor& tensor : task.tensors) {
    const std::string pointer = pointer_declaration(tensor, precision, word, sizes);
    // The file may include PyTorch only under a conditional that is false.
    glue += is_torch && !tensor.is_on_host
                ? fmt::format("#ifdef warpsmith_torch_device\n{}#else\n{}#endif\n",
                              torch_declaration(task, tensor, precision, word, sizes), pointer)
                : pointer;
    ++word;
    sizes += 1 + 2 * tensor.shape.size();
  }
  for (const Scalar& scalar : task.scalars) {
    glue += fmt::format("  {0} {1} = *(const {0}*)(warpsmith_words + {2});\n",
                        info(stored_as(scalar.dtype, precision)).cpp_type, scalar.name, word++);
  }
  if (!task.prepare.empty()) {
    glue += fmt::format("  if (warpsmith_words[{0}] != {1}) {{{2}}}\n  if (warpsmith_words[{0}] == {3}) return;\n",
                        stage, static_cast<int>(CallStage::call),
                        under_key("prepare", task.prepare + "\n;cudaDeviceSynchronize()"),
                        static_cast<int>(CallStage::prepare));
  }
  return glue + under_key("setup", task.setup) + "#line 1 \"task call\"\n" + task.call + ";\n}\n";
}

std::vector<std::uint64_t> call_words(const Task& task, Precision precision, const Axes& axes,
                                      std::span<const std::uint64_t> addresses, std::span<const double> scalars,
                                      CallStage stage) {
  std::vector<std::uint64_t> words;
  for (const AxisValue& axis : axes) words.push_back(axis.value);
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    words.push_back(stage != CallStage::prepare || task.tensors[i].is_prepared ? addresses[i] : 0);
  }
  for (std::size_t i = 0; i < task.scalars.size(); ++i) {
    const Scalar& scalar = task.scalars[i];
    const bool is_given = stage != CallStage::prepare || Expression{task.prepare}.mentions(scalar.name);
    words.push_back(is_given ? to_bits(stored_as(scalar.dtype, precision), scalars[i]) : 0);
  }
  words.push_back(static_cast<std::uint64_t>(stage));
  for (const Tensor& tensor : task.tensors) {
    words.push_back(tensor.stored_elements(axes) * info(stored_as(tensor.dtype, precision)).bytes);
    std::ranges::copy(tensor.extents(axes), std::back_inserter(words));
    std::ranges::copy(strides_of(tensor, axes), std::back_inserter(words));
  }
  return words;
}

}  // namespace warpsmith
