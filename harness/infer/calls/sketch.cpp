#include "harness/infer/calls/sketch.hpp"

#include <fmt/core.h>

#include <climits>

#include "harness/base/text.hpp"
#include "harness/compile/globals.hpp"

namespace warpsmith::infer {
namespace {

constexpr std::size_t most_names = 60;

[[noreturn]] void refuse_type(std::string_view name, const Type& type) {
  if (is_named_like(type.spelling, {"textureobject", "surfaceobject", "cudaarray"}))
    throw Rejection(Verdict::unsupported,
                    fmt::format("`{}` is a texture or a surface, which the harness does not provide", name));
  if (type.spelling.starts_with("cudaGraph"))
    throw Rejection(Verdict::unsupported,
                    fmt::format("`{}` belongs to a CUDA graph, which the harness does not provide", name));
  const char* why = type.pointers > 1                  ? "is a pointer to pointers"
                    : type.kind == Type::Kind::record  ? "points to structs whose fields are not all of one number type"
                    : type.kind == Type::Kind::nothing ? "is a `void*` that nothing casts"
                                                       : "has a type that is no number, pointer or plain struct";
  throw UndrawableType(
      fmt::format("`{}` {} (`{}{}`), so no values can be drawn for it\nhelp: write a task.toml whose `setup` builds it "
                  "from tensors; docs/tasks.md shows how",
                  name, why, type.spelling, std::string(type.pointers, '*')));
}

void prepend(Sketch& sketch, const std::string& statement) {
  sketch.call.insert(sketch.call.begin(), statement);
  if (!sketch.probe_call.empty()) sketch.probe_call.insert(sketch.probe_call.begin(), statement);
}

void set_device_variable(Sketch& sketch, const SourceView& view, const Variable& global) {
  Type type = type_of(global, view, {});
  sketch.is_certain = false;
  if (type.kind == Type::Kind::record && type.pointers == 0 && !type.dtype && global.extents.empty()) {
    const std::string value = ValueMaker(sketch, view, {}).make(global.name, type);
    const std::string copy = sketch.claim(std::string(global.name) + "_value");
    prepend(sketch, fmt::format("const auto {0} = {1}; cudaMemcpyToSymbol(::{2}, &{0}, sizeof {0});", copy, value,
                                global.name));
    return;
  }
  if (type.pointers > 0 || !type.dtype) refuse_type(global.name, type);
  const std::string name = sketch.claim(std::string(global.name) + "_values");
  sketch.tensors.push_back(
      {.name = name, .dtype = *type.dtype, .lanes = type.lanes, .allocated = fmt::format("sizeof(::{})", global.name)});
  sketch.prepare.push_back(
      fmt::format("cudaMemcpyToSymbol(::{0}, {1}, sizeof(::{0}), 0, cudaMemcpyDeviceToDevice);", global.name, name));
}

/// A launch that is wider than 1 along an axis that no kernel looks at runs the same work several times at once.
bool is_axis_used(std::string_view dim3_name, std::string_view axis, const SourceView& view) {
  const auto is_read = [&](std::string_view of) { return has_run(view.code(), {of, ".", axis}); };
  if (is_read(dim3_name) || has_run(view.code(), {"this_grid"}) || has_run(view.code(), {"thread_index"})) return true;
  if (is_named_like(dim3_name, {"thread"})) return axis == "x" || is_read("threadIdx");
  if (is_named_like(dim3_name, {"grid", "blocks"})) return axis == "x" || is_read("blockIdx");
  return axis == "x" || is_read("threadIdx") || (!is_named_like(dim3_name, {"block"}) && is_read("blockIdx"));
}

}  // namespace

std::string Sketch::claim(std::string_view wanted) {
  if (sizes.size() + tensors.size() + scalars.size() >= most_names) {
    throw CannotTell(fmt::format("`{}` takes over {} values\nhelp: write a task.toml that fixes most of them in `call`",
                                 launcher, most_names));
  }
  std::string name(wanted.empty() ? "unnamed" : wanted);
  while (!taken.insert(name).second) name += "_";
  return name;
}

std::string ValueMaker::make(std::string_view name, const Variable& declared, std::optional<Number> own) {
  const Type type = type_of(declared, view_, bindings_);
  if (!declared.points_to_array || type.pointers != 1) return make(name, type, own);
  std::string pointer_type = type.spelling + " (*)";
  for (const Code extent : declared.extents) pointer_type += "[" + bound_spelling(extent, bindings_) + "]";
  return make_tensor(name, type, pointer_type);
}

std::string ValueMaker::make(std::string_view name, const Type& type, std::optional<Number> own) {
  if (type.pointers == 1) return make_tensor(name, type, type.spelling + "*");
  if (type.pointers > 1) refuse_type(name, type);
  if (type.kind == Type::Kind::number) return make_number(name, *type.dtype, own);
  if (type.kind == Type::Kind::stream) return "stream";
  if (type.kind == Type::Kind::vector || type.kind == Type::Kind::record) return make_aggregate(name, type);
  if (type.kind == Type::Kind::enumeration) {
    sketch_.notes.push_back(fmt::format("`{}` is given the value 0 of its enum.", name));
    return fmt::format("({})0", type.spelling);
  }
  if (!type.spelling.ends_with("Handle_t")) refuse_type(name, type);
  sketch_.notes.push_back(fmt::format("`{}` is given no handle, since no library call can be judged.", name));
  return "nullptr";
}

std::string ValueMaker::make_tensor(std::string_view name, const Type& type, const std::string& pointer_type) {
  if (!type.dtype) refuse_type(name, type);
  std::string own_name = sketch_.claim(name);
  sketch_.tensors.push_back({.name = own_name, .dtype = *type.dtype, .lanes = type.lanes});
  // The task gives these as something that converts to either of two C++ types.
  const bool has_twin = type.dtype == DType::i8 || type.dtype == DType::i64 || type.dtype == DType::u64;
  const bool is_plain = type.kind == Type::Kind::number && !pointer_type.ends_with("]");
  if (is_plain && !has_twin && !contains(type.spelling, "::")) return own_name;
  if (is_plain || !has_twin) return fmt::format("({}){}", pointer_type, own_name);
  return fmt::format("({})({}*){}", pointer_type, info(*type.dtype).cpp_type, own_name);
}

std::string ValueMaker::make_number(std::string_view name, DType dtype, std::optional<Number> own) {
  const bool is_whole = !info(dtype).is_float() && dtype != DType::boolean;
  if (is_whole && own && (own->value < 0 || own->value > INT_MAX)) return fmt::format("{:.0f}", own->value);
  // That is a key of every workload.
  std::string own_name = sketch_.claim(is_whole && lower_case(name) == "weight" ? "weight_" : name);
  if (is_whole) {
    sketch_.sizes.push_back({own_name, own ? std::optional(static_cast<std::int64_t>(own->value)) : std::nullopt});
  } else {
    sketch_.scalars.push_back({own_name, dtype, own ? std::optional(own->value) : std::nullopt});
  }
  return own_name;
}

std::string ValueMaker::make_aggregate(std::string_view name, const Type& type) {
  std::vector<std::string> members;
  const auto add = [&](const std::string& value, const Type& of) {
    const bool narrows = of.is_integer() && of.dtype != DType::i32;
    members.push_back(narrows ? fmt::format("({}){}", info(*of.dtype).cpp_type, value) : value);
  };
  if (type.kind == Type::Kind::vector) {
    const Type lane{.kind = Type::Kind::number, .dtype = type.dtype};
    const bool is_geometry = type.spelling == "dim3";
    for (int i = 0; i < type.lanes; ++i) {
      const std::string_view axis = std::string_view("xyzw").substr(i, 1);
      if (is_geometry && !is_axis_used(name, axis, view_)) {
        members.emplace_back("1");
        continue;
      }
      add(make(fmt::format("{}_{}", name, axis), lane), lane);
      if (is_geometry) sketch_.sizes.back().is_geometry = true;
    }
    return fmt::format("{}{{{}}}", type.spelling, join(members, ", "));
  }
  for (const Variable& field : *type.fields) {
    const Type member = type_of(field, view_, bindings_);
    if ((!field.extents.empty() && !field.points_to_array) || member.fields == type.fields)
      refuse_type(field.name, {.spelling = spelling_of(field.type) + "[]"});
    const bool is_taken = sketch_.taken.contains(field.name);
    add(make(is_taken ? fmt::format("{}_{}", name, field.name) : std::string(field.name), field), member);
  }
  return fmt::format("{}{{{}}}", type.spelling, join(members, ", "));
}

bool is_named_as_tuning(std::string_view name) {
  return is_named_like(name, {"blocksize", "blockdim", "thread", "tpb", "tile", "stage", "kernelnum", "variant",
                              "version", "unroll", "swizzle", "warpsize", "groupsize", "localsize", "warpsper"}) ||
         is_among(lower_case(name), {"block", "bs", "kernel", "mode", "dir", "algo", "impl", "which"});
}

void set_globals(Sketch& sketch, const SourceView& view) {
  for (const UnsetGlobal& unset : unset_globals(view.text(), join(sketch.call, "\n"))) {
    const auto found = view.globals.find(unset.name);
    if (!unset.is_zero || found == view.globals.end() || sketch.taken.contains(unset.name)) continue;
    const Variable& global = found->second;
    const Type type = type_of(global, view, {});
    if (has_run(global.type, {"__constant__"}) || has_run(global.type, {"__device__"})) {
      set_device_variable(sketch, view, global);
    } else if (type.spelling == "cudaDeviceProp") {
      sketch.prepare.push_back(fmt::format("cudaGetDeviceProperties(&::{}, 0);", global.name));
    } else if (global.extents.empty() && type.dtype) {
      const std::string value = ValueMaker(sketch, view, {}).make(global.name, global);
      prepend(sketch, fmt::format("::{} = {};", global.name, value));
      sketch.is_certain = false;
    }
  }
}

}  // namespace warpsmith::infer
