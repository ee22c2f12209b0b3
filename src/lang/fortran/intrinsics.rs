//! The names of Fortran's intrinsic functions, and what each is in the IR.

use crate::loops::ir::BinOp;

/// The name of the function that stands for the operator.
pub const POWER: &str = "**";

/// The old names that are for one type only.
const SPECIFIC: [(&str, &str); 13] = [
    ("dreal", "dble"),
    ("dimag", "aimag"),
    ("imag", "aimag"),
    ("cdabs", "abs"),
    ("cdsqrt", "sqrt"),
    ("float", "real"),
    ("sngl", "real"),
    ("dfloat", "dble"),
    ("ifix", "int"),
    ("idint", "int"),
    ("idnint", "nint"),
    ("dint", "aint"),
    ("dnint", "anint"),
];

/// Those that are a letter before a generic name, and perhaps a digit after it.
const PREFIXED: [&str; 41] = [
    "dconjg", "cabs", "zabs", "csqrt", "zsqrt", "cexp", "zexp", "clog", "zlog", "dsqrt", "dabs",
    "iabs", "dexp", "dlog", "alog", "dlog10", "alog10", "dsin", "dcos", "dtan", "dasin", "dacos",
    "datan", "datan2", "dsinh", "dcosh", "dtanh", "derf", "derfc", "dgamma", "amod", "dmod",
    "isign", "dsign", "idim", "ddim", "amax1", "dmax1", "amin1", "dmin1", "dasinh",
];

/// With their families in the C library.
const MATHEMATICS: [(&str, &str); 27] = [
    ("sqrt", "sqrt"),
    ("abs", "fabs"),
    ("exp", "exp"),
    ("log", "log"),
    ("log10", "log10"),
    ("sin", "sin"),
    ("cos", "cos"),
    ("tan", "tan"),
    ("asin", "asin"),
    ("acos", "acos"),
    ("atan", "atan"),
    ("atan2", "atan2"),
    ("sinh", "sinh"),
    ("cosh", "cosh"),
    ("tanh", "tanh"),
    ("asinh", "asinh"),
    ("acosh", "acosh"),
    ("atanh", "atanh"),
    ("erf", "erf"),
    ("erfc", "erfc"),
    ("gamma", "tgamma"),
    ("hypot", "hypot"),
    ("aint", "trunc"),
    ("anint", "round"),
    ("sign", "copysign"),
    ("min", "fmin"),
    ("max", "fmax"),
];

const OPERATORS: [(&str, BinOp); 8] = [
    ("iand", BinOp::BitAnd),
    ("ior", BinOp::BitOr),
    ("ieor", BinOp::BitXor),
    ("shiftl", BinOp::Shl),
    ("shifta", BinOp::Shr),
    ("mod", BinOp::Rem),
    ("min", BinOp::Min),
    ("max", BinOp::Max),
];

const OTHERS: [&str; 18] = [
    "aimag", "conjg", "real", "dble", "int", "nint", "floor", "ceiling", "dim", "modulo", "not",
    "ishft", "shiftr", "merge", "char", "achar", "ichar", "iachar",
];

const OF_ARRAYS: [&str; 15] = [
    "sum",
    "product",
    "minval",
    "maxval",
    "matmul",
    "dot_product",
    "transpose",
    "reshape",
    "spread",
    "norm2",
    "count",
    "any",
    "all",
    "size",
    "cshift",
];

/// `sqrt` for `dsqrt`.
pub fn generic(name: &str) -> &str {
    match name {
        "max0" | "min0" => &name[..3],
        _ if PREFIXED.contains(&name) => name[1..].trim_end_matches('1'),
        _ => SPECIFIC
            .iter()
            .find(|(own, _)| *own == name)
            .map_or(name, |(_, generic)| generic),
    }
}

/// Whether it is one that is read, and that works on each element of an array.
pub fn is_elemental(name: &str) -> bool {
    OTHERS.contains(&name) || family(name).is_some() || operator(name).is_some()
}

pub fn family(name: &str) -> Option<&'static str> {
    MATHEMATICS
        .iter()
        .find(|(own, _)| *own == name)
        .map(|(_, family)| *family)
}

pub fn of_family(family: &str) -> Option<&'static str> {
    match family {
        "abs" => Some("abs"),
        "fmod" => Some("mod"),
        _ => MATHEMATICS
            .iter()
            .find(|(_, own)| *own == family)
            .map(|(name, _)| *name),
    }
}

pub fn operator(name: &str) -> Option<BinOp> {
    OPERATORS
        .iter()
        .find(|(own, _)| *own == name)
        .map(|(_, op)| *op)
}

pub fn of_operator(op: BinOp) -> Option<&'static str> {
    OPERATORS
        .iter()
        .find(|(_, own)| *own == op)
        .map(|(name, _)| *name)
}

/// Whether it is an intrinsic that sets none of its arguments. Not all of those are known.
pub fn only_reads(name: &str) -> bool {
    is_elemental(generic(name)) || OF_ARRAYS.contains(&name)
}
