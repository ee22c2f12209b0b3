//! The compiler's functions that stand for instructions: `__builtin_arm_ssat`, `__smlad`, `_mm_add_ps`.

use super::stand_in::{Recipe, types};
use super::types::{Signature, lack};
use super::{Lowered, Lowerer, Symbol};
use crate::lang::c::preprocess::{self, Home};
use crate::loops::ir::{Callee, Expr, ExprKind, FloatType, IntType, Shape, Subject, Type};
use lang_c::span::Span;
use regex_lite::Regex;
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is a constant")
}

static HEADERS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(intrin|/arm_acle|/riscv_\w+)\.h$"));
/// The families of built-in functions whose value depends on their arguments alone, but for the next.
static ARITHMETIC: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^__builtin_(arm_|aarch64_|alpha_|ia32_|riscv_|rotate|bitreverse|stdc_|powi|clzg|ctzg|popcountg|elementwise_)",
    )
});
/// Those that ask a counter, a coprocessor or a register of the system, or wait.
static STATEFUL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"_(rd|rsr|mrr?c|v?cx\d|get_|read|xgetbv|umwait|tpause|swp|tstart)|csr|fpsr|fpcr")
});
/// The loads and stores of one whole vector.
static WHOLE_VECTOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^_mm\d*_(loadu?|lddqu|storeu?|stream)_(ps|pd|si\d{3}|epi\d+)$"));
/// Arm's arithmetic sets flags, which matter only to a file that reads them with one of these.
const FLAG_READERS: [&str; 4] = [
    "__sel",
    "__builtin_arm_sel",
    "__saturation_occurred",
    "__builtin_arm_saturation_occurred",
];

impl Lowerer<'_> {
    /// The call, if `name` is the compiler's own.
    pub(super) fn intrinsic_call(
        &mut self,
        name: &str,
        arguments: &[Expr],
        span: Span,
    ) -> Lowered<Option<Expr>> {
        let (params, returns, is_arithmetic) = match self.tables.scopes[0].get(name).cloned() {
            Some((
                Symbol::Function(Signature {
                    returns,
                    params: Some(params),
                    is_variadic: false,
                }),
                token,
            )) if self.file.expanded.tokens[token].home == Home::System
                && HEADERS.is_match(&self.file.expanded.tokens[token].file) =>
            {
                (params, returns, true)
            }
            None if name.starts_with("__builtin_")
                && let Some(returns) = self.built_in_type(name, arguments) =>
            {
                (types(arguments), returns, ARITHMETIC.is_match(name))
            }
            _ => return Ok(None),
        };
        if params.len() != arguments.len() || params.iter().any(|ty| lack(ty).is_some()) {
            return Ok(None);
        }
        let has_pointer = params.iter().chain([&returns]).any(Type::is_pointer);
        let recipe = match &params[..] {
            [_] if WHOLE_VECTOR.is_match(name) => self.moving("*$t", &params, &returns, &returns),
            [_, vector] if WHOLE_VECTOR.is_match(name) => {
                self.moving("*$t = $b", &params, &returns, vector)
            }
            _ if has_pointer || returns == Type::Void => {
                let call = ExprKind::Call(Callee::Unknown(name.into()), arguments.to_vec());
                return Ok(Some(Expr::new(call, returns)));
            }
            _ => {
                let shares_flags = FLAG_READERS
                    .iter()
                    .any(|reader| self.mentions.contains_key(reader));
                let is_ordered =
                    !is_arithmetic || params.is_empty() || shares_flags || STATEFUL.is_match(name);
                Recipe::intrinsic(&params, &returns, "")
                    .writing(is_ordered.then_some(Subject::Processor))
            }
        };
        self.call_by_recipe(name, &recipe, arguments, span)
            .map(Some)
    }

    fn moving(&self, access: &str, params: &[Type], returns: &Type, vector: &Type) -> Recipe {
        let pointer = self.file.model.pointer(vector.clone(), Default::default());
        Recipe::intrinsic(params, returns, format!("$t = $a; {access}")).with('t', pointer)
    }

    /// No header declares these functions, and compilers differ on their types. So the compiler is asked.
    fn built_in_type(&mut self, name: &str, arguments: &[Expr]) -> Option<Type> {
        let samples = arguments.iter().map(sample).collect::<Option<Vec<_>>>()?;
        let call = format!("{name}({})", samples.join(", "));
        let known = [self.known, &self.tables.seen]
            .into_iter()
            .find_map(|seen| seen.built_in_types.get(&call));
        let found = known
            .cloned()
            .unwrap_or_else(|| self.ask_compiler(name, &call, arguments));
        self.tables.seen.built_in_types.insert(call, found.clone());
        found
    }

    fn ask_compiler(&self, name: &str, call: &str, arguments: &[Expr]) -> Option<Type> {
        const MARK: &str = "itercomp-type-";
        let signed = [IntType::SChar, IntType::Short]
            .into_iter()
            .chain(self.file.model.ranks());
        let integers = signed
            .flat_map(|ty| [ty, ty.unsigned()])
            .chain([IntType::Bool]);
        let floats = [FloatType::Float, FloatType::Double].map(Type::Float);
        let mut candidates: Vec<Type> = integers
            .map(Type::Int)
            .chain(floats)
            .chain([Type::Void])
            .collect();
        let claim = |(at, ty)| {
            format!(
                "_Static_assert(!__builtin_types_compatible_p(__typeof__({call}), {ty}), \"{MARK}{at}.\");\n"
            )
        };
        let claims: String = candidates.iter().enumerate().map(claim).collect();
        // An unknown name would be taken for a function that gives an `int`.
        let text = format!(
            "#if !__has_builtin({name})\n#error\n#endif\nvoid itercomp_probe(void) {{\n{claims}}}\n"
        );
        let Err(error) = preprocess::compile(self.spec, text.as_bytes(), &["-fsyntax-only"]) else {
            // The headers' macros cast a vector to the type that they mean.
            let mut all = arguments.iter().map(Expr::ty);
            return all.find(|ty| ty.shape() == Some(Shape::Vector)).cloned();
        };
        let said = error.to_string();
        let position = said.split_once(MARK)?.1.split('.').next()?.parse().ok()?;
        (position < candidates.len()).then(|| candidates.swap_remove(position))
    }
}

/// C for an argument like this one, that needs nothing of the file.
fn sample(argument: &Expr) -> Option<String> {
    Some(match argument.ty() {
        Type::Int(ty) => format!("({}){}", ty.name(), argument.const_int().unwrap_or(1)),
        Type::Float(ty) => format!("({})1", ty.name()),
        Type::Pointer(..) => "(void *)0".to_owned(),
        Type::Struct(record) if record.shape == Shape::Vector => {
            let lane = record.fields[0].ty.element()?;
            format!(
                "({lane} __attribute__((vector_size({})))){{0}}",
                record.bytes
            )
        }
        _ => return None,
    })
}
