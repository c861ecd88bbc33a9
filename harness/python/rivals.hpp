#pragma once

#include "harness/evaluation.hpp"
#include "harness/gpu/gpu.hpp"
#include "harness/python/reference.hpp"

namespace warpsmith {

/// Adds PyTorch eager and torch.compile to the rivals of each measured workload, or a warning that says why not.
void time_pytorch(PythonReference& reference, Gpu& gpu, Processor& processor, const std::vector<Case>& passed,
                  Evaluation& evaluation);

}  // namespace warpsmith
