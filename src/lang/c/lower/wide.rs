//! `__int128`: the stand-ins for its operators, on two halves of 64 bits.

use super::Lowerer;
use super::stand_in::{Recipe, types};
use crate::loops::ir::{BinOp, Expr, IntType, Shape, Type, operator};

const HALF: &str = "unsigned long long";

/// The high half of the product of the low halves comes from four products of 32 bits.
const PRODUCT: &str = "HALF $p = $x.lo & 0xffffffff, $q = $x.lo >> 32, $s = $y.lo & 0xffffffff, $t = $y.lo >> 32; \
    HALF $u = $q * $s + ($p * $s >> 32), $v = $p * $t + ($u & 0xffffffff); $r.lo = $x.lo * $y.lo; \
    $r.hi = $q * $t + ($u >> 32) + ($v >> 32) + $x.lo * $y.hi + $x.hi * $y.lo";

/// Leaves the quotient of the magnitudes in `$qh` and `$ql`, and the remainder in `$h` and `$l`. A divisor
/// of one half takes two steps of long division in base 2^32, and a larger one a step for each bit.
const DIVISION: &str = "HALF $h = $x.hi, $l = $x.lo, $dh = $y.hi, $dl = $y.lo, $qh = 0, $ql = 0; \
    if ($x.hi < 0) { $h = ~$h + !$l; $l = -$l; } \
    if ($y.hi < 0) { $dh = ~$dh + !$dl; $dl = -$dl; } \
    if (!$dh) { \
        int $n = @clzll($dl); \
        $qh = $h / $dl; $h -= $qh * $dl; \
        $dl <<= $n; $h = $h << $n | $l >> 1 >> (63 - $n); $l <<= $n; \
        for (int $k = 0; $k < 2; $k++) { \
            HALF $e = $h / ($dl >> 32), $f = $h - $e * ($dl >> 32); \
            while (!($f >> 32) && ($e >> 32 || $e * ($dl & 0xffffffff) > ($f << 32 | $l >> 32))) { $f += $dl >> 32; $e--; } \
            $h = ($h << 32 | $l >> 32) - $e * $dl; $l <<= 32; $ql = $ql << 32 | $e; \
        } \
        $l = $h >> $n; $h = 0; \
    } else { \
        HALF $m = $l; $l = $h; $h = 0; \
        for (int $k = 0; $k < 64; $k++) { \
            $h = $h << 1 | $l >> 63; $l = $l << 1 | $m >> 63; $m <<= 1; $ql <<= 1; \
            if ($h > $dh || $h == $dh && $l >= $dl) { $h -= $dh + ($l < $dl); $l -= $dl; $ql |= 1; } \
        } \
    }";

impl Lowerer<'_> {
    pub(super) fn wide(&mut self, is_signed: bool) -> Type {
        let (name, high) = match is_signed {
            true => ("__int128", IntType::LongLong),
            false => ("unsigned __int128", IntType::ULongLong),
        };
        let halves = [
            ("lo", Type::Int(IntType::ULongLong)),
            ("hi", Type::Int(high)),
        ];
        self.composite(name, Shape::Wide, 16, &halves)
    }

    /// `__builtin_add_overflow` and its like on any integers, and the forms that store nothing.
    pub(super) fn checked_widely(&mut self, operation: &str, arguments: &[Expr]) -> Option<Recipe> {
        let [a, b, last] = arguments else {
            return None;
        };
        let result = last.ty().element().unwrap_or(last.ty()).as_int()?;
        let signs = [a.ty().as_int()?, b.ty().as_int()?].map(IntType::is_signed);
        let (sign, wide) = match operation {
            "add" => ('+', self.wide(true)),
            "sub" => ('-', self.wide(true)),
            "mul" => ('*', self.wide(signs.contains(&true))),
            _ => return None,
        };
        let store = if last.ty().is_pointer() {
            "*$c = $t;"
        } else {
            ""
        };
        let body = format!(
            "$t = $a; $t = $t {sign} $b; {store} ({})$t != $t",
            result.name()
        );
        Some(Recipe::new(&types(arguments), &Type::Int(IntType::Bool), body).with('t', wide))
    }
}

/// The body of `$a op $b`, with the variables `$x` and `$y` of the wide type `ty`.
pub fn binary(op: BinOp, ty: &Type) -> String {
    let sign = operator(op).0;
    let is_signed = ty
        .as_record()
        .is_some_and(|own| own.fields[1].ty == Type::Int(IntType::LongLong));
    let negated = |test: &str, high: &str, low: &str| {
        format!(
            "{DIVISION} if ({test}) {{ {high} = ~{high} + !{low}; {low} = -{low}; }} $r.lo = {low}; $r.hi = {high}"
        )
    };
    let body = match op {
        BinOp::Add => "$r.lo = $x.lo + $y.lo; $r.hi = (HALF)$x.hi + $y.hi + ($r.lo < $x.lo)".to_owned(),
        BinOp::Sub => "$r.lo = $x.lo - $y.lo; $r.hi = (HALF)$x.hi - $y.hi - ($x.lo < $y.lo)".to_owned(),
        BinOp::Mul => PRODUCT.to_owned(),
        BinOp::Div => negated("($x.hi < 0) != ($y.hi < 0)", "$qh", "$ql"),
        BinOp::Rem => negated("$x.hi < 0", "$h", "$l"),
        BinOp::Shl => "int $n = $y.lo & 63; HALF $l = $x.lo << $n, $h = (HALF)$x.hi << $n | $x.lo >> 1 >> (63 - $n); \
            $r.lo = $y.lo & 64 ? 0 : $l; $r.hi = $y.lo & 64 ? $l : $h"
            .to_owned(),
        BinOp::Shr => format!(
            "int $n = $y.lo & 63; HALF $h = $x.hi >> $n, $l = $x.lo >> $n | (HALF)$x.hi << 1 << (63 - $n); \
             $r.lo = $y.lo & 64 ? $h : $l; $r.hi = $y.lo & 64 ? {} : $h",
            if is_signed { "$x.hi >> 63" } else { "0" }
        ),
        _ if op.is_comparison() => format!("$x.hi == $y.hi ? $x.lo {sign} $y.lo : $x.hi {sign} $y.hi"),
        _ => format!("$r.lo = $x.lo {sign} $y.lo; $r.hi = $x.hi {sign} $y.hi"),
    };
    format!("$x = $a; $y = $b; {}", body.replace("HALF", HALF))
}

/// The body of a conversion of `$a`, to or from a wide type.
pub fn conversion(from: &Type, to: &Type) -> &'static str {
    match (from, to) {
        (Type::Struct(_), Type::Struct(_)) => "$r.lo = $a.lo; $r.hi = $a.hi",
        (Type::Struct(_), Type::Float(_)) => {
            "$a.hi < 0 ? -(~$a.hi * 0x1p64 + ~$a.lo + 1) : $a.hi * 0x1p64 + $a.lo"
        }
        (Type::Struct(_), _) => "$a.lo",
        (Type::Float(_), _) => {
            "double $m = @fabs($a); unsigned long long $h = $m / 0x1p64, $l = $m - $h * 0x1p64; \
             $r.lo = $a < 0 ? -$l : $l; $r.hi = $a < 0 ? ~$h + !$l : $h"
        }
        (Type::Int(ty), _) if ty.is_signed() => "$r.lo = $a; $r.hi = (long long)$a >> 63",
        _ => "$r.lo = $a; $r.hi = 0",
    }
}
