#include "harness/compile/call_glue.hpp"

#include <fmt/core.h>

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
extern "C" void warpsmith_call(const unsigned long* warpsmith_words) {
  const cudaStream_t stream = warpsmith_stream();
)";

std::string_view twin_of(DType dtype) {
  if (dtype == DType::i8) return "char";
  if (dtype == DType::i64) return "long long";
  return dtype == DType::u64 ? "unsigned long long" : "";
}

}  // namespace

std::string call_glue(const Task& task, Precision precision) {
  std::string glue(preamble);
  int word = 0;
  // In the call a name is the task's, even if the file's `main` has a macro of that name.
  const auto claim = [&](const auto& named) {
    for (const auto& each : named) glue += "#undef " + each.name + "\n";
  };
  claim(task.axes);
  claim(task.tensors);
  claim(task.scalars);
  for (const Axis& axis : task.axes) glue += fmt::format("  int {} = (int)warpsmith_words[{}];\n", axis.name, word++);
  for (const Tensor& tensor : task.tensors) {
    const std::string_view type = info(stored_as(tensor.dtype, precision)).cpp_type;
    const std::string_view twin = twin_of(tensor.dtype);
    glue += twin.empty() ? fmt::format("  {}*", type) : fmt::format("  warpsmith_either<{}, {}>", type, twin);
    glue += fmt::format(" {}{{({}*)warpsmith_words[{}]}};\n", tensor.name, type, word++);
  }
  for (const Scalar& scalar : task.scalars) {
    glue += fmt::format("  {0} {1} = *(const {0}*)(warpsmith_words + {2});\n",
                        info(stored_as(scalar.dtype, precision)).cpp_type, scalar.name, word++);
  }
  return glue + "#line 1 \"task call\"\n" + task.call + ";\n}\n";
}

}  // namespace warpsmith
