#pragma once

#include "harness/infer/calls/sketch.hpp"

namespace warpsmith::infer {

/// Gives a launcher's torch::Tensor parameters their dtypes and dimensions, from what it asks and checks of them, and
/// adds the tensors that it returns. `parameters` names each, with its position in the sketch, whose call is made.
void read_torch_uses(Sketch& sketch, const Function& launcher,
                     const std::vector<std::pair<std::string_view, std::size_t>>& parameters, const SourceView& view);

}  // namespace warpsmith::infer
