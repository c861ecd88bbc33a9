#pragma once

#include <string>

#include "harness/base/text.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith {

/// y = x * w * table, with nearly every key: a struct, a global and constant memory that `setup` fills, weights that
/// `prepare` reverses, padded rows, low alignment, an alias and a formula. A scalar picks the kernel's fault, so that
/// it is compiled once.
class PackedTask : public ScratchTask {
 public:
  enum class Fault {
    none,
    writes_padding,
    reads_before,
    needs_alignment,
    not_in_place,
    works_in_prepare,
    uses_up_packed
  };

  explicit PackedTask(Fault fault, const std::string& columns = "{ max = 40 }")
      : ScratchTask(edited(edited(definition, "FAULT", std::to_string(static_cast<int>(fault))), "COLUMNS", columns),
                    kernel, edited(replace_all(kernel, "float", "double"), "= g_fault", "= 0")) {}

 private:
  static inline const std::string definition = R"toml(reference = "reference.cu"
state = "int packed_cols = 0;"
prepare = "packed_cols = pack(w, packed, cols)"
setup = """
g_fault = fault;
cudaMemcpyToSymbol(c_table, table, sizeof c_table, 0, cudaMemcpyDeviceToDevice);
const Rows rows{x, y, packed_cols, ld};
"""
call = "weigh(rows, packed)"
[axes]
cols = COLUMNS
ld = { min = "cols", max = "cols + 3" }
[tensors]
x = { shape = [3, "cols"], strides = ["ld", 1], align = 4 }
y = { shape = [3, "cols"], strides = ["ld", 1], align = 4, role = "out", alias = "x" }
w = { shape = ["cols"] }
packed = { shape = ["cols"], role = "scratch" }
table = { shape = [3], formula = "1 / (i + 1)" }
[scalars]
fault = FAULT
[[workloads]]
cols = 32
ld = 34
)toml";

  static inline const std::string kernel = R"(struct Rows { const float* x; float* y; int cols, ld; };
int g_fault;
__constant__ float c_table[3];
__global__ void pack_kernel(const float* w, float* packed, int cols) { packed[cols - 1 - threadIdx.x] = w[threadIdx.x]; }
__global__ void weigh_kernel(Rows r, float* packed, int fault) {
  const int row = blockIdx.x, col = threadIdx.x, i = row * r.ld + col;
  if (fault == 4) *(volatile float*)&r.y[i] = 0;
  float value = ((const volatile float*)r.x)[i];
  if (fault == 2 && i == 0 && (size_t)r.x % 16 != 0) value += 0 * r.x[-1];
  if (fault == 3 && i == 0 && r.cols > 1 && r.x != r.y) value = ((float2*)r.x)->x + 0 * ((float2*)r.x)->y;
  r.y[i] = value * packed[r.cols - 1 - col] * c_table[row];
  if (fault == 1 && row == 0 && col == 0 && r.ld > r.cols) ((volatile float*)r.y)[r.cols] = ((volatile float*)r.y)[r.cols];
}
static Rows last;
int pack(const float* w, float* packed, int cols) {
  const int fault = g_fault;
  pack_kernel<<<1, cols>>>(w, packed, cols);
  if (fault == 5 && last.cols == cols) weigh_kernel<<<3, cols>>>(last, packed, 0);
  return cols;
}
void weigh(Rows r, float* packed) {
  const int fault = g_fault;
  const bool is_done = fault == 5 && last.x == r.x && last.y == r.y && last.cols == r.cols;
  last = r;
  if (!is_done) weigh_kernel<<<3, r.cols>>>(r, packed, fault);
  if (fault == 6) cudaMemset(packed, 0, r.cols * sizeof(float));
}
)";
};

}  // namespace warpsmith
