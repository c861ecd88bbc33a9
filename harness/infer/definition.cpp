#include "harness/infer/definition.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/infer/inference.hpp"

namespace warpsmith {
namespace infer {
namespace {

using Texts = std::vector<std::string>;

/// TOML is UTF-8, and a launcher may print anything.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    const bool is_control = letter < ' ' || letter == 0x7f;
    quoted += letter == '\n' ? "\\n" : is_control ? fmt::format("\\u{:04X}", int{letter}) : std::string(1, letter);
  }
  return quoted + '"';
}

std::string list_of(const Texts& expressions) {
  Texts items;
  for (const std::string& each : expressions)
    items.push_back(each.find_first_not_of("0123456789") == std::string::npos ? each : in_quotes(each));
  return "[" + join(items, ", ") + "]";
}

std::string line_of(const std::string& key, const std::string& value, const Texts& remarks) {
  return fmt::format("{} = {}{}\n", key, value, remarks.empty() ? "" : "  # " + printable(join(remarks, "; ")));
}

std::string line_to_fill_in(const std::string& key, const std::string& value, const std::string& question) {
  return fmt::format("{} = {}  {}: {}\n", key, value, fill_in_mark, printable(question));
}

std::string code_line(const std::string& key, const Texts& statements) {
  if (statements.size() < 2) return statements.empty() ? "" : line_of(key, in_quotes(statements[0]), {});
  return fmt::format("{} = '''\n{}\n'''\n", key, join(statements, "\n"));
}

std::string float_text(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string axis_value(const Findings& findings, std::size_t position) {
  const SizeStudy& size = findings.sizes[position];
  const Axis& axis = size.axis;
  const std::string step = axis.multiple_of > 1 ? fmt::format(", multiple_of = {}", axis.multiple_of) : "";
  if (axis.least) return in_quotes(axis.least->text);
  if (size.row && size.varies && !size.is_pitch)
    return fmt::format(R"({{ min = "{}", max = {}{} }})", findings.sizes[*size.row].name, axis.max, step);
  if (size.row && size.varies) {
    const std::int64_t padding = findings.workload[position].value - findings.workload[*size.row].value;
    return fmt::format(R"({{ min = "{0}", max = "{0} + {1}"{2} }})", findings.sizes[*size.row].name,
                       std::max({padding, axis.multiple_of, std::int64_t{64}}), step);
  }
  if (axis.min == axis.max) return std::to_string(axis.min);
  if (!axis.values.empty()) return fmt::format("{{ values = [{}] }}", fmt::join(axis.values, ", "));
  return fmt::format("{{ min = {}, max = {}{} }}", axis.min, axis.max, step);
}

std::string axes_of(const Findings& findings) {
  std::string free;
  std::string dependent;
  for (std::size_t i = 0; i < findings.sizes.size(); ++i) {
    const SizeStudy& size = findings.sizes[i];
    const std::string guess = std::to_string(size.asked.value_or(size.own.value_or(1024)));
    if (!size.question.empty()) {
      dependent += line_to_fill_in(size.name, in_quotes("?"), size.question);
      continue;
    }
    (size.row || size.axis.least ? dependent : free) +=
        !findings.is_complete
            ? line_of(size.name, size.varies ? guess : std::to_string(size.axis.min), {"or { min = 1, max = ... }"})
            : line_of(size.name, axis_value(findings, i), size.remarks);
  }
  return free.empty() && dependent.empty()
             ? ""
             : "\n[axes]  # the sizes that every version must handle\n" + free + dependent;
}

/// Probes show only the product. `x[row * cols + col]` says that `cols` comes last.
Texts in_memory_order(const TensorStudy& tensor, const SourceView& view) {
  Texts dims = tensor.shapes[0].dims;
  const Code code = view.code();
  const std::string_view name = std::string_view(tensor.name).substr(tensor.name.starts_with("d_") ? 2 : 0);
  const auto end =
      std::ranges::find_if(dims, [](const std::string& dim) { return tokenize(dim)[0].kind == Token::Kind::number; });
  for (std::size_t at = 0; tensor.shapes[0].pitch.empty() && (at = find_run(code, {name}, at)) < code.size(); ++at) {
    if (!is_at(code, at + 1, {"[", "+", "+="})) continue;
    const Code index = part_of(code, at + 2, find_outside_brackets(code, {"]", ";", ",", ")"}, at + 2));
    for (std::size_t last = index.size(); last-- > 1;) {
      const auto dim = std::find(dims.begin(), end, index[last].text);
      if (dim == end || index[last - 1] != "*") continue;
      std::rotate(dim, dim + 1, end);
      return dims;
    }
  }
  return dims;
}

/// The dimensions that a launcher asks a torch::Tensor for keep their places, and the others share what is left.
Texts torch_dims(const TensorStudy& tensor, const Findings& findings) {
  Texts left = tensor.shapes[0].dims;
  if (tensor.dims == Texts{""}) {
    for (const TensorStudy& other : findings.tensors) {
      if (!other.dims.empty() && !other.allocated.empty() && other.shapes[0].dims == left) return other.dims;
    }
    return left;
  }
  std::string divisors;
  for (const std::string& dim : tensor.dims) {
    if (const auto same = std::ranges::find(left, dim); same != left.end()) {
      left.erase(same);
    } else if (!dim.empty()) {
      divisors += " / " + dim;
    }
  }
  Texts dims = tensor.dims;
  std::string rest = left.size() == 1 && divisors.empty() ? left[0]
                     : left.empty()                       ? "1"
                                                          : "(" + join(left, ") * (") + ")" + divisors;
  for (std::string& dim : dims) {
    if (dim.empty()) dim = std::exchange(rest, "1");
  }
  return dims;
}

std::string values_of(const TensorStudy& tensor) {
  if (tensor.structure == "offsets") return ", structure = \"offsets\", total = " + in_quotes(tensor.limit);
  if (!tensor.structure.empty()) return ", structure = " + in_quotes(tensor.structure);
  if (!tensor.limit.empty()) {
    const bool is_number = tensor.limit.find_first_not_of("0123456789") == std::string::npos;
    return ", range = " +
           list_of({"0", is_number ? std::to_string(std::stoll(tensor.limit) - 1) : tensor.limit + " - 1"});
  }
  if (!tensor.range) return "";
  const auto [low, high] = *tensor.range;
  if (!info(tensor.dtype).is_float()) return fmt::format(", range = [{:.0f}, {:.0f}]", low, high);
  return fmt::format(", range = [{}, {}]", float_text(low), float_text(high));
}

std::string tensor_line(const TensorStudy& tensor, const Findings& findings, const SourceView& view) {
  std::string keys = tensor.dtype != DType::f32 ? ", dtype = " + in_quotes(info(tensor.dtype).name) : "";
  keys += tensor.is_on_host ? ", host = true" : "";
  if (!findings.is_complete) {
    return line_to_fill_in(tensor.name, fmt::format(R"({{ shape = ["?"]{}, role = "?" }})", keys),
                           "its extents, and in, out or inout");
  }
  const Shape& shape = tensor.shapes[0];
  keys =
      "shape = " + list_of(tensor.dims.empty() ? in_memory_order(tensor, view) : torch_dims(tensor, findings)) + keys;
  if (!shape.pitch.empty()) keys += ", strides = " + list_of({shape.pitch, "1"});
  if (tensor.role != Role::in)
    keys += ", role = " + in_quotes(tensor.role == Role::out     ? "out"
                                    : tensor.role == Role::inout ? "inout"
                                                                 : "scratch");
  if (!tensor.question.empty())
    return line_to_fill_in(tensor.name, "{ " + keys + R"(, range = ["?", "?"] })", tensor.question);
  return line_of(tensor.name, "{ " + keys + values_of(tensor) + " }", tensor.remarks);
}

std::string scalar_value(const ScalarStudy& scalar) {
  if (scalar.dtype == DType::boolean) return scalar.low != 0 ? "true" : "false";
  const std::string dtype = scalar.dtype == DType::f32 ? "" : ", dtype = " + in_quotes(info(scalar.dtype).name);
  if (scalar.low != scalar.high)
    return fmt::format("{{ range = [{}, {}]{} }}", float_text(scalar.low), float_text(scalar.high), dtype);
  return dtype.empty() ? float_text(scalar.low) : fmt::format("{{ value = {}{} }}", float_text(scalar.low), dtype);
}

std::string describe_domain(const Axis& axis) {
  if (axis.min == axis.max) return fmt::format("is fixed at {}", axis.min);
  if (!axis.values.empty()) return fmt::format("is kept to {}", fmt::join(axis.values, ", "));
  return fmt::format("is kept {}from {} to {}",
                     axis.multiple_of > 1 ? fmt::format("to multiples of {} ", axis.multiple_of) : "", axis.min,
                     axis.max);
}

}  // namespace

std::string definition_of(const Findings& findings, const SourceView& view) {
  const std::string includes(trim(findings.sketch.includes));
  std::string text = code_line("launcher", includes.empty() ? Texts() : Texts{includes});
  text += code_line("prepare", findings.sketch.prepare) + code_line("call", findings.sketch.call);
  text += axes_of(findings) + "\n[tensors]\n";
  for (const TensorStudy& tensor : findings.tensors) text += tensor_line(tensor, findings, view);
  if (!findings.scalars.empty()) text += "\n[scalars]\n";
  for (const ScalarStudy& scalar : findings.scalars)
    text += line_of(scalar.name, scalar_value(scalar), {scalar.remark});
  std::string sizes;
  for (std::size_t i = 0; i < findings.workload.size(); ++i) {
    const Axis& axis = findings.sizes[i].axis;
    if (axis.min != axis.max && !axis.least && findings.sizes[i].question.empty())
      sizes += line_of(axis.name, std::to_string(findings.workload[i].value), {});
  }
  return text + (sizes.empty() ? "" : "\n[[workloads]]  # the sizes to be fast at\n" + sizes);
}

std::string note_of_default_sizes(const Findings& findings) {
  Axes defaults;
  for (std::size_t i = 0; i < findings.workload.size(); ++i) {
    const SizeStudy& size = findings.sizes[i];
    if (size.varies && !size.asked && !size.axis.least) defaults.push_back(findings.workload[i]);
  }
  return defaults.empty() ? "" : fmt::format("Default sizes: {}. --set NAME=VALUE changes them.", describe(defaults));
}

std::vector<std::string> remarked_notes_of(const Findings& findings) {
  Texts notes;
  for (std::size_t i = 0; i < findings.workload.size(); ++i) {
    const SizeStudy& size = findings.sizes[i];
    if (size.axis.least) continue;
    if (!size.remarks.empty() && !size.row && (size.varies || !size.asked))
      notes.push_back(fmt::format("`{}` {}: {}.", size.name, describe_domain(size.axis), join(size.remarks, "; ")));
  }
  for (const TensorStudy& tensor : findings.tensors) {
    if (!tensor.limit.empty() && tensor.structure.empty())
      notes.push_back(fmt::format("`{}` is kept below {}: {}.", tensor.name, tensor.limit, tensor.remarks[0]));
  }
  for (const ScalarStudy& scalar : findings.scalars) {
    if (scalar.own) continue;
    const bool is_fixed = scalar.low == scalar.high;
    notes.push_back(
        fmt::format("`{}` is assumed to be {}.", scalar.name,
                    is_fixed ? scalar_value(scalar) : fmt::format("from {} to {}", scalar.low, scalar.high)));
  }
  std::ranges::transform(notes, notes.begin(), printable);
  return notes;
}

std::vector<std::string> notes_of(const Findings& findings) {
  Texts notes = findings.notes;
  std::ranges::copy(remarked_notes_of(findings), std::back_inserter(notes));
  if (!findings.burden.empty()) notes.push_back("A verdict will take long in the emulator: " + findings.burden + ".");
  if (std::string note = note_of_default_sizes(findings); !note.empty()) notes.push_back(std::move(note));
  std::ranges::transform(notes, notes.begin(), printable);
  return notes;
}

}  // namespace infer

std::string task_file_text(const Inference& inference, const Path& source, const Path& folder) {
  const auto from_folder = [&](const Path& path) {
    const Path real =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path()) / path.filename();
    return real.lexically_relative(std::filesystem::weakly_canonical(std::filesystem::absolute(folder))).string();
  };
  std::vector<std::string> flags;
  flags.reserve(inference.compile_flags.size());
  for (const std::string& flag : inference.compile_flags)
    flags.push_back(flag.starts_with("-I") ? "-I" + from_folder(flag.substr(2)) : flag);
  std::vector<std::string> editable(inference.editable.size());
  std::ranges::transform(inference.editable, editable.begin(), from_folder);

  std::string text =
      "# Worked out by warpsmith from the source and from probes. Check it: the search keeps only this contract.\n";
  for (const std::string& note : inference.notes) {
    if (std::ranges::count(inference.remarked_notes, note) == 0) text += "# " + replace_all(note, "\n", " ") + "\n";
  }
  text += "format = 1\nsource = " +
          infer::in_quotes(from_folder(inference.includer.empty() ? source : inference.includer)) + "\n";
  if (!flags.empty()) text += "compile_flags = " + infer::list_of(flags) + "\n";
  if (!editable.empty()) text += "editable = " + infer::list_of(editable) + "  # its kernels are there\n";
  return text + inference.definition;
}

}  // namespace warpsmith
