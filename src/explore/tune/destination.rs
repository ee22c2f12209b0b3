//! The machine that a kernel is tuned for.

use crate::base::error::Result;
use crate::base::files;
use crate::explore::evaluate::{self, Kind, Platform};
use crate::explore::experiment::DEFAULT_MACHINE;
use crate::hardware::Device;
use crate::hardware::machine::Machine;
use crate::lang::Target;
use crate::loops::transform::propose::Processor;
use std::path::Path;

/// Where Linux describes the caches of a core.
const CACHES: &str = "/sys/devices/system/cpu/cpu0/cache";
/// The first two levels of a host that does not describe its own: the least of today's processors.
const USUAL_CACHES: [u64; 2] = [32 << 10, 256 << 10];
/// The cycles of a floating-point addition on today's processors, which take from 2 to 4.
const HOST_LATENCY: f64 = 4.0;

pub struct Destination {
    /// "cortex-m4, built with -O2"
    pub name: String,
    pub processor: Processor,
    /// Whether the model knows this machine.
    pub has_model: bool,
}

impl Destination {
    /// What an evaluator of this kind measures. `machine` is the name of the one that the user described, if any.
    pub fn of(platform: &Platform, kind: Kind, machine: Option<&str>) -> Result<Self> {
        let name = Path::new(machine.unwrap_or(DEFAULT_MACHINE)).file_name();
        match (kind, machine) {
            (Kind::Native, _) | (Kind::Command, None) => Self::host(platform),
            _ => Ok(Self::described(
                platform,
                &name.unwrap_or_default().to_string_lossy(),
            )),
        }
    }

    fn described(platform: &Platform, name: &str) -> Self {
        let processor = match &platform.machine {
            Device::Superscalar(machine) => superscalar(machine),
            Device::Micro(_) => Processor {
                caches: Vec::new(),
                vector_bytes: 0,
                registers: 16,
                latency: 1.0,
                independence: None,
            },
        };
        Self {
            has_model: platform.machine.chip().is_none(),
            ..Self::new(name, platform, processor)
        }
    }

    /// This computer, as far as the compiler's flags let the code use it.
    fn host(platform: &Platform) -> Result<Self> {
        let target = Target {
            compiler: platform.compiler.program.clone(),
            flags: platform.compiler.flags_after(Vec::new()),
            ..Target::default()
        };
        let output = (target.tool()?.args(["-dM", "-E", "-xc", "/dev/null"])).run_ok()?;
        let macros = output.stdout_text();
        let value = |name: &str| {
            let line = |line| {
                str::strip_prefix(line, "#define ")?
                    .strip_prefix(name)?
                    .strip_prefix(' ')
            };
            macros.lines().find_map(line)
        };
        let widths = [
            ("__AVX512F__", 64),
            ("__AVX__", 32),
            ("__SSE2__", 16),
            ("__ARM_NEON", 16),
        ];
        let width = widths.into_iter().find(|(name, _)| value(name).is_some());
        let vector_bytes = width.map_or(0, |(_, bytes)| bytes);
        let has_few_registers = value("__x86_64__").is_some() && vector_bytes < 64;
        let processor = Processor {
            caches: (0..USUAL_CACHES.len()).map(host_cache).collect(),
            vector_bytes,
            registers: if has_few_registers { 16 } else { 32 },
            latency: HOST_LATENCY,
            independence: Some(match value("__clang__") {
                Some(_) => "clang loop vectorize(assume_safety)",
                None => "GCC ivdep",
            }),
        };
        Ok(Self::new(&evaluate::host_processor(), platform, processor))
    }

    fn new(name: &str, platform: &Platform, processor: Processor) -> Self {
        let is_of_speed = |flag: &&String| {
            ["-O", "-m", "-f"]
                .iter()
                .any(|start| flag.starts_with(start))
        };
        let flags = platform.compiler.flags.iter().filter(is_of_speed);
        let flags: String = flags.map(|flag| format!(" {flag}")).collect();
        let with = if flags.is_empty() { "" } else { " with" };
        Self {
            name: format!("{name}{with}{flags}"),
            processor,
            has_model: false,
        }
    }
}

fn superscalar(machine: &Machine) -> Processor {
    let caches = [&machine.l1d].into_iter().chain(&machine.l2);
    Processor {
        caches: caches.map(|cache| cache.size_bytes.into()).collect(),
        vector_bytes: 0,
        registers: machine.core.fp_registers,
        latency: machine.latency.fp_add_cycles.into(),
        independence: None,
    }
}

/// The bytes of the data cache at this distance from the core, where 0 is the nearest.
fn host_cache(distance: usize) -> u64 {
    let described = |index: usize| {
        let read =
            |key| files::read_text(&Path::new(CACHES).join(format!("index{index}/{key}"))).ok();
        let is_wanted = read("level")?.trim().parse() == Ok(distance + 1)
            && read("type")?.trim() != "Instruction";
        let kilobytes: u64 = read("size")?.trim().strip_suffix('K')?.parse().ok()?;
        is_wanted.then_some(kilobytes << 10)
    };
    (0..=2 * distance + 1)
        .find_map(described)
        .unwrap_or(USUAL_CACHES[distance])
}
