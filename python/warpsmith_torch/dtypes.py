from typing import NamedTuple


class DType(NamedTuple):
    torch: str  # Also as the benchmarks' definitions spell it.
    aten: str
    cuda: str


DTYPES = {
    "f64": DType("float64", "Double", "double"),
    "f32": DType("float32", "Float", "float"),
    "f16": DType("float16", "Half", "__half"),
    "bf16": DType("bfloat16", "BFloat16", "__nv_bfloat16"),
    "f8e4m3": DType("float8_e4m3fn", "Float8_e4m3fn", "__nv_fp8_e4m3"),
    "f8e5m2": DType("float8_e5m2", "Float8_e5m2", "__nv_fp8_e5m2"),
    "i8": DType("int8", "Char", "signed char"),
    "u8": DType("uint8", "Byte", "unsigned char"),
    "i16": DType("int16", "Short", "short"),
    "u16": DType("uint16", "UInt16", "unsigned short"),
    "i32": DType("int32", "Int", "int"),
    "u32": DType("uint32", "UInt32", "unsigned"),
    "i64": DType("int64", "Long", "long"),
    "u64": DType("uint64", "UInt64", "unsigned long"),
    "bool": DType("bool", "Bool", "bool"),
}


def is_float(dtype: str) -> bool:
    return DTYPES[dtype].torch.startswith(("float", "bfloat"))


def from_torch(name: str) -> str | None:
    """The task file's name for `float32` or `torch.float32`."""
    return next((ours for ours, dtype in DTYPES.items() if dtype.torch == name.removeprefix("torch.")), None)
