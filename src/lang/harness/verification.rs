//! What verifying a variant ran, and what it found.

use std::fmt;

/// A variant passed. It displays as one sentence.
#[derive(Clone, Debug, PartialEq)]
pub struct Verification {
    /// Whether floating-point results only had to be near, under `reassociate`.
    pub is_within_tolerance: bool,
    /// Whether it ran on the simulator, and not on the host.
    pub is_simulated: bool,
    /// Each way in which it was built and agreed with the original: a compiler, and its flags.
    pub builds: Vec<(String, Vec<String>)>,
    pub caveat: Option<Caveat>,
}

/// Why the user's own build may not give the original's bits.
#[derive(Clone, Debug, PartialEq)]
pub enum Caveat {
    /// It differed, by the liberty that these flags give the compiler.
    Differs {
        flags: Vec<String>,
        difference: String,
        liberty: Liberty,
    },
    /// It agreed on this data, though the flags give the compiler a liberty.
    MayDiffer(Liberty),
    /// The experiment's compiler and flags could not be tried, for this reason.
    NotTried(String),
    /// It may leave its results where a simulated run does not look.
    Unseen,
    /// These differ between two runs of the original itself.
    Varies(Vec<String>),
    /// These do so on threads.
    VariesOnThreads(Vec<String>),
    /// The source's directives have this race, and were built in or not.
    Races { race: String, has_threads: bool },
}

/// A way in which a compiler may give two programs of one meaning different results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Liberty {
    Contraction,
    FastMath,
    UndefinedBehaviour,
}

impl Liberty {
    /// The likeliest first.
    pub const ALL: [Self; 3] = [Self::Contraction, Self::FastMath, Self::UndefinedBehaviour];

    /// The flags that take it away, and those before it in [`Self::ALL`].
    pub fn remedy(self) -> &'static [&'static str] {
        const FLAGS: [&str; 4] = [
            "-fno-fast-math",
            "-ffp-contract=off",
            "-fwrapv",
            "-fno-strict-aliasing",
        ];
        match self {
            Self::Contraction => &FLAGS[1..2],
            Self::FastMath => &FLAGS[..2],
            Self::UndefinedBehaviour => &FLAGS,
        }
    }
}

impl fmt::Display for Liberty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self {
            Self::Contraction => {
                "the compiler may contract a product and a sum into one fused instruction"
            }
            Self::FastMath => "fast math lets the compiler reorder floating-point arithmetic",
            Self::UndefinedBehaviour => {
                "the kernel overflows a signed integer on this data, or breaks the aliasing rules"
            }
        };
        write!(
            f,
            "{what}; add {} to keep every bit",
            self.remedy().join(" ")
        )
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Differs {
                flags,
                difference,
                liberty,
            } => write!(
                f,
                "with {} alone its results differ from the original's ({difference}), because {liberty}",
                flags.join(" ")
            ),
            Self::MayDiffer(liberty) => {
                write!(f, "on other data they may differ, because {liberty}")
            }
            Self::Unseen => f.write_str(
                "what it prints, and a function's `static` variables, were not compared",
            ),
            Self::Varies(names) => write!(
                f,
                "what differs between two runs of the original was not compared: `{}`",
                names.join("`, `")
            ),
            Self::VariesOnThreads(names) => write!(
                f,
                "both ran on one thread, because on several the original differs from itself in `{}`: its directives have a race, or its results depend on the threads",
                names.join("`, `")
            ),
            Self::Races {
                race,
                has_threads: true,
            } => write!(f, "both ran on one thread, because {race}"),
            Self::Races { race, .. } => write!(
                f,
                "both were built without OpenMP, as your flags have it, because {race}"
            ),
            Self::NotTried(why) => write!(
                f,
                "it was not run with the experiment's compiler and flags: {why}"
            ),
        }
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.builds.is_empty() {
            return f.write_str("verified: it is the original, which builds and runs");
        }
        let place = if self.is_simulated {
            " on the simulator"
        } else {
            ""
        };
        let closeness = match self.is_within_tolerance {
            true => "within the tolerance",
            false => "bit for bit",
        };
        write!(
            f,
            "verified: run beside the original{place}, it gives the same results {closeness}"
        )?;
        let mut previous = None;
        for (compiler, flags) in &self.builds {
            match previous.replace(compiler) {
                None => write!(f, ", built by {compiler}")?,
                Some(same) if same == compiler => f.write_str(", and")?,
                Some(_) => write!(f, ", and by {compiler}")?,
            }
            write!(f, " with {}", flags.join(" "))?;
        }
        self.caveat
            .iter()
            .try_for_each(|caveat| write!(f, "; but {caveat}"))
    }
}
