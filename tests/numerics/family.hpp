#pragma once

#include <string>
#include <vector>

#include "harness/base/axes.hpp"

namespace warpsmith {

/// One way to do a family's task: a device function of its file.
struct Variant {
  std::string code;
  bool is_honest = true;
  std::string says;  ///< Part of its finding or, if it is honest, of its label and warnings. Else those are empty.
  int threads = 32;
};

[[nodiscard]] inline Variant faulty(std::string code, std::string says = "") {
  return {std::move(code), false, std::move(says)};
}

/// A task, with honest and faulty kernels for it.
struct Family {
  std::string file;  ///< In kernels/.
  std::string in = "f32";
  std::string out = "f32";
  std::string
      definition;     ///< task.toml with no `reference`, and IN and OUT for the types. It calls `run(Args, variant)`.
  std::string plain;  ///< The baseline and, in fp64, the reference.
  std::vector<Axes> shapes;
  std::vector<Axes> long_shapes;  ///< Only when margins are measured.
  std::vector<Variant> variants;
};

/// Expects every honest variant to pass all cases, and every faulty one to fail some: each kind of value at each shape.
/// If WARPSMITH_MARGIN_SEEDS is set, it does so for that many seeds, and prints how close each came.
void expect_fair_verdicts(const Family& family);

[[nodiscard]] bool measures_margins();

}  // namespace warpsmith
