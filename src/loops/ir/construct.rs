//! OpenMP's constructs that govern no loop: `parallel`, `single`, `atomic`, `barrier` and their like.
//!
//! Each is a `do ... while (0)` with the directive as its pragma. That is just what an analysis must assume:
//! the body is a scope of its own, which nothing leaves by a jump, and which any number of threads may run.

use super::{Expr, Name, Origin, Stmt, StmtKind, While};

impl Stmt {
    /// A directive that stands alone, as `barrier` does, has no body.
    pub fn construct(directive: Name, body: Vec<Stmt>, origin: Origin) -> Self {
        let once = While {
            name: None,
            label: None,
            pragmas: vec![directive],
            cond: Expr::int(0),
            tests_first: false,
            step: None,
            body,
        };
        Self::new(StmtKind::While(once), origin)
    }

    /// The directive and the body, if it is a construct.
    pub fn as_construct(&self) -> Option<(&Name, &[Stmt])> {
        match self.kind() {
            StmtKind::While(once) if !once.tests_first && once.cond.const_int() == Some(0) => {
                let directive = once.pragmas.first().filter(|it| it.starts_with("omp"))?;
                Some((directive, &once.body))
            }
            _ => None,
        }
    }

    /// Whether it is a construct whose body one thread runs at a time.
    pub fn is_exclusive(&self) -> bool {
        self.as_construct().is_some_and(|(directive, _)| {
            let name = directive["omp".len()..].trim_start();
            name.starts_with("atomic") || name.starts_with("critical")
        })
    }
}
