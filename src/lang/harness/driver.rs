//! The data of a run on the host, as one image that a program loads and saves.

use super::data::Leaf;
use super::memory;
use super::{Layout, Object, Workload};
use crate::Result;
use crate::base::files::{self, File};
use crate::base::key::Key;
use crate::lang::InitArgument;
use crate::loops::ir::{Kernel, Stmt, StmtKind, Type, Var};
use std::path::Path;
use std::time::Duration;

/// A variant as C for the host. Append a `main`, and include no header for it.
pub struct Program {
    /// It defines `itercomp_load(path)`, which reads [`Driver::image`] from a file,
    /// `itercomp_save(path, is_after_init)`, `itercomp_call()`, and `itercomp_init()` if the
    /// experiment has such a function.
    pub text: Vec<u8>,
    /// What the compiler needs after the file's name.
    pub flags: Vec<String>,
    /// The variant, if it is not C. The flags name it, and so the compiler must run in its folder.
    pub files: Vec<File>,
}

impl Program {
    /// The name of such a variant, but for its extension.
    pub const STEM: &str = "itercomp_variant";

    pub fn write_files(&self, folder: &Path) -> Result<()> {
        (self.files.iter()).try_for_each(|file| files::write(&folder.join(&file.name), &file.bytes))
    }

    /// `key`, covering its text and its files too.
    pub fn added_to(&self, key: Key) -> Key {
        let texts = [&self.text]
            .into_iter()
            .chain(self.files.iter().map(|file| &file.bytes));
        texts.fold(key, Key::and)
    }
}

/// Builds and runs programs for a target whose code the host cannot run.
pub trait Simulator: Send + Sync {
    /// The image that one call of `variant`, or else of the `init` function, leaves. It is built with
    /// the user's flags, and then `flags`. The error is `Wrong` if it does not come to a good end.
    fn run(
        &self,
        driver: &Driver,
        variant: &Kernel,
        is_init: bool,
        flags: &[&str],
        timeout: Duration,
    ) -> Result<Vec<u8>>;
}

/// Where each thing that a variant reads or leaves behind lies in the image.
pub struct Driver<'a> {
    pub workload: &'a Workload,
    pub layout: Layout,
    /// What the kernel returns, then the arguments that `init` sets: each with its offset in the image.
    pub extras: Vec<(Option<&'a Var>, &'a Type, u64)>,
    pub bytes: u64,
}

impl<'a> Driver<'a> {
    pub fn new(workload: &'a Workload, variant: &Kernel) -> Result<Self> {
        let (source, layout) = (workload.source(), workload.layout(variant)?);
        let gives_value =
            |stmt: &Stmt| stmt.any(&mut |stmt| matches!(stmt.kind(), StmtKind::Return(Some(_))));
        let has_result = source.kernel().body.iter().any(gives_value);
        let returns = Some((None, &source.kernel().returns))
            .filter(|(_, ty)| has_result && !ty.is_pointer() && **ty != Type::Void);
        let outputs = source
            .inputs()
            .init
            .iter()
            .flat_map(|(_, arguments)| arguments)
            .filter_map(|argument| match argument {
                InitArgument::Address(var) if !var.is_static() => Some((Some(var), &var.ty)),
                _ => None,
            });
        let (mut extras, mut bytes) = (Vec::new(), layout.end() - layout.start);
        for (var, ty) in returns.into_iter().chain(outputs) {
            extras.push((var, ty, bytes.next_multiple_of(64)));
            bytes = bytes.next_multiple_of(64) + ty.bytes().unwrap_or(0);
        }
        Ok(Self {
            workload,
            layout,
            extras,
            bytes,
        })
    }

    /// The layout's memory from its start, as `itercomp_load` reads it.
    pub fn image(&self) -> Result<Vec<u8>> {
        let mut image = vec![0; self.bytes as usize];
        for object in &self.layout.objects {
            image[(self.layout.offset(object)) as usize..][..object.bytes as usize]
                .copy_from_slice(&self.workload.bytes(&self.layout, object)?);
        }
        Ok(image)
    }

    /// The evenly spaced pointers and `long double`s, which the host holds in another form: the
    /// offset, count and stride of each run, whether it is of pointers, and then what they lead to.
    pub fn runs(&self) -> Vec<[u64; 7]> {
        let memory = &self.workload.memory;
        let mut rows = Vec::new();
        let objects = self.layout.objects.iter().map(|object| {
            (
                self.layout.offset(object),
                &object.ty,
                memory.regions[object.region].leaves.clone(),
            )
        });
        let extras = self
            .extras
            .iter()
            .map(|&(_, ty, offset)| (offset, ty, memory::leaves("", ty)));
        for (start, ty, leaves) in objects.chain(extras) {
            let cell = ty.dimensions().1.bytes().unwrap_or(1).max(1);
            let cells = ty.bytes().unwrap_or(0) / cell;
            for leaf in leaves
                .iter()
                .filter(|leaf| cells > 0 && (leaf.ty.is_pointer() || leaf.ty.is_long_double()))
            {
                let (target, pitch, reach) = self.target(leaf).unwrap_or_default();
                for index in 0..leaf.per_cell() {
                    let (offset, is_pointer) =
                        (start + leaf.offset_of(index, cell), leaf.ty.is_pointer());
                    let (first, apart) = (target + index * pitch, pitch * leaf.per_cell());
                    rows.push([offset, cells, cell, is_pointer.into(), first, apart, reach]);
                }
            }
        }
        rows
    }

    /// Makes null the pointers that lead outside the layout, as a program on the host does before it
    /// saves them. A string or a function lies elsewhere in each build.
    pub(super) fn clear_stray_pointers(&self, image: &mut [u8]) {
        let width = self.workload.source().kernel().model.ptrdiff.bytes() as usize;
        for [start, count, stride, ..] in self.runs().into_iter().filter(|run| run[3] == 1) {
            for at in (0..count).map(|index| (start + index * stride) as usize) {
                let bytes = &mut image[at..at + width];
                let address = bytes
                    .iter()
                    .rfold(0, |word, &byte| word << 8 | u64::from(byte));
                let holds = |object: &Object| {
                    (object.address..=object.address + object.bytes).contains(&address)
                };
                if !self.layout.all().any(holds) {
                    bytes.fill(0);
                }
            }
        }
    }

    /// Where a leaf's first pointer points, how far apart the next are, and how many bytes follow each.
    fn target(&self, leaf: &Leaf) -> Option<(u64, u64, u64)> {
        let object = self
            .layout
            .objects
            .iter()
            .find(|object| Some(object.region) == leaf.target)?;
        let pitch = self.workload.memory.group_bytes(object.region)?;
        Some((
            self.layout.offset(object) + object.entry,
            pitch,
            pitch - object.entry,
        ))
    }
}
