#pragma once

#include <string>
#include <vector>

namespace warpsmith {

/// Ten simple shipped tasks in fp32 and integers, for checks that have no time for the whole corpus.
[[nodiscard]] inline std::vector<std::string> starter_task_names() {
  return {"gelu", "histogram", "layernorm", "reduce_sum", "rope", "sgemm", "softmax", "spmv", "stencil", "transpose"};
}

}  // namespace warpsmith
