#include "harness/compile/call_glue.hpp"

#include <fmt/core.h>

namespace warpsmith {
namespace {

// C++ has two types each for an 8-bit and a 64-bit integer, and kernels use both.
constexpr std::string_view preamble = R"(
#line 1 "task call"
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
template <class A, class B> struct warpsmith_either {
  A* pointer;
  operator A*() const { return pointer; }
  operator B*() const { return (B*)pointer; }
};
template <class T> const T& warpsmith_bits(const void* word) { return *(const T*)word; }
extern "C" void warpsmith_call(const unsigned long* warpsmith_words) {
  const cudaStream_t stream = 0;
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
  for (const Axis& axis : task.axes) glue += fmt::format("  int {} = (int)warpsmith_words[{}];\n", axis.name, word++);
  for (const Tensor& tensor : task.tensors) {
    const std::string_view type = info(stored_as(tensor.dtype, precision)).cpp_type;
    const std::string_view twin = twin_of(tensor.dtype);
    glue += twin.empty() ? fmt::format("  {}*", type) : fmt::format("  warpsmith_either<{}, {}>", type, twin);
    glue += fmt::format(" {}{{({}*)warpsmith_words[{}]}};\n", tensor.name, type, word++);
  }
  for (const Scalar& scalar : task.scalars) {
    glue += fmt::format("  {0} {1} = warpsmith_bits<{0}>(warpsmith_words + {2});\n",
                        info(stored_as(scalar.dtype, precision)).cpp_type, scalar.name, word++);
  }
  return glue + "#line 1 \"task call\"\n" + task.call + ";\n}\n";
}

}  // namespace warpsmith
