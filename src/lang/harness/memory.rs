//! The memory that a kernel starts with, as regions of typed leaves.
//!
//! A region is a global, or all that one pointer (or one column of pointers) leads to. A leaf is a
//! scalar member of its cells: an array of `double` has one, an array of points has `x` and `y`.

use super::data::{self, Fill, Leaf};
use super::pointee::{completed, is_member, used_as};
use crate::loops::analysis::{Place, RangeAnalysis, Value};
use crate::loops::ir::{Constant, Expr, IntType, Kernel, Shape, Storage, Type, Var, VarId};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// How many pointers in a row are followed.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Debug)]
pub struct Memory {
    pub regions: Vec<Region>,
    /// The arithmetic parameters.
    pub arguments: BTreeMap<VarId, Constant>,
    pub seed: u64,
    /// The pointer parameters that need not have a region of their own: the region and the offset
    /// that each leads to, or none if it is null.
    pub aims: BTreeMap<VarId, Option<(usize, u64)>>,
    /// The function that the user's program passes for each parameter that points to one.
    pub functions: BTreeMap<VarId, String>,
    /// The function that each pointer in memory leads to, by its region and its offset there.
    pub callbacks: BTreeMap<(usize, u64), String>,
    /// The global name of each variable of another file that has its value from here.
    pub symbols: BTreeMap<VarId, String>,
    /// Whether a member that points to its own `struct` leads to another, as deep as pointers are followed.
    pub follows_links: bool,
    /// Whether all of it is just what the user's program had.
    pub is_as_captured: bool,
    /// Whether a loop ran in the captured call, if that was seen.
    pub loops_ran: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Region {
    /// As the experiment names it: `A`, `m.data`, or `A[]` for the rows of `double **A`.
    pub name: String,
    pub var: Var,
    pub depth: usize,
    /// The global's type, or the pointer's target.
    pub element: Type,
    /// The number of elements behind each pointer; none until that is known.
    pub count: Option<u64>,
    /// How many of those come before the one that is pointed at.
    pub before: u64,
    /// The region and the leaf that hold the pointers to it, unless a parameter does.
    pub parent: Option<(usize, usize)>,
    pub leaves: Vec<Leaf>,
    /// All its bytes, where an initialiser, a file or the `init` function gave them.
    pub image: Option<Arc<[u8]>>,
    /// The pointers that its initialiser sets: their offset, and the region and offset of their target.
    pub aimed: Vec<(u64, usize, i64)>,
}

/// The scalar members of a cell of type `ty`.
pub fn leaves(name: &str, ty: &Type) -> Vec<Leaf> {
    match ty {
        Type::Array(element, _) => {
            let stride = element.bytes().unwrap_or(0);
            let count = ty.bytes().unwrap_or(0).checked_div(stride).unwrap_or(0);
            let repeated = |leaf: Leaf| Leaf {
                repeats: [vec![(count, stride)], leaf.repeats].concat(),
                ..leaf
            };
            leaves(name, element)
                .into_iter()
                .filter(|_| count > 0)
                .map(repeated)
                .collect()
        }
        Type::Struct(record) => {
            let members = record.data_fields().iter().map(|field| {
                let dot = if field.name.is_empty() { "" } else { "." };
                (
                    field.offset,
                    leaves(&format!("{name}{dot}{}", field.name), &field.ty),
                )
            });
            members
                .flat_map(|(start, leaves)| {
                    leaves.into_iter().map(move |leaf| Leaf {
                        offset: start + leaf.offset,
                        ..leaf
                    })
                })
                .collect()
        }
        _ => vec![Leaf {
            name: name.to_owned(),
            ty: ty.clone(),
            offset: 0,
            repeats: Vec::new(),
            fill: Fill::Open,
            target: None,
        }],
    }
}

impl Region {
    pub fn cell_bytes(&self) -> u64 {
        self.element.dimensions().1.bytes().unwrap_or(1).max(1)
    }

    /// The leaf at an offset from the pointer, and which of its occurrences that is.
    pub fn leaf_at(&self, offset: i128) -> Option<(usize, i128)> {
        let cell = i128::from(self.cell_bytes());
        self.leaves.iter().enumerate().find_map(|(number, leaf)| {
            let within = leaf.index_at(offset.rem_euclid(cell) as u64)?;
            Some((
                number,
                offset.div_euclid(cell) * i128::from(leaf.per_cell()) + i128::from(within),
            ))
        })
    }

    /// Whether a member points to a `struct` whose members were not known at that place, as in a list.
    pub fn has_links(&self) -> bool {
        let mut targets = self
            .leaves
            .iter()
            .filter_map(|leaf| leaf.ty.element()?.as_record());
        targets.any(|record| record.fields.is_empty())
    }

    /// Whether it is one number, or one `struct`, that a size may be read from.
    pub fn is_single(&self, leaf: &Leaf) -> bool {
        leaf.repeats.is_empty()
            && !self.element.is_array()
            && self.count == Some(1)
            && (self.depth == 0 || self.leaves.len() > 1)
    }
}

impl Memory {
    pub fn empty(seed: u64) -> Self {
        Self {
            regions: Vec::new(),
            arguments: BTreeMap::new(),
            seed,
            aims: BTreeMap::new(),
            functions: BTreeMap::new(),
            callbacks: BTreeMap::new(),
            symbols: BTreeMap::new(),
            follows_links: false,
            is_as_captured: false,
            loops_ran: None,
        }
    }

    /// The regions that `kernel` can reach, with no sizes for its pointers and no data yet.
    pub fn new(kernel: &Kernel, seed: u64, follows_links: bool) -> Result<Self> {
        let mut memory = Self {
            follows_links,
            ..Self::empty(seed)
        };
        for global in &kernel.globals {
            memory.add(
                kernel,
                global.name.to_string(),
                global,
                0,
                global.ty.clone(),
                None,
            );
        }
        for param in &kernel.params {
            let element = match &param.ty {
                Type::Pointer(target, ..) if **target == Type::Void => {
                    used_as(kernel, &|own| own.as_var() == Some(param))
                        .unwrap_or(Type::Int(IntType::UChar))
                }
                Type::Pointer(target, ..) if target.shape() == Some(Shape::Function) => continue,
                Type::Pointer(target, ..) => Type::clone(target),
                Type::Struct(record) if record.fields.is_empty() => {
                    return Err(Error::input(format!(
                        "{}: the type of the argument `{}` ({}) is not supported",
                        param.origin, param.name, record.name
                    )));
                }
                Type::Struct(_) => param.ty.clone(),
                _ => continue,
            };
            memory.add(kernel, param.name.to_string(), param, 1, element, None);
        }
        (0..memory.regions.len()).try_for_each(|region| memory.initialise(kernel, region))?;
        Ok(memory)
    }

    fn add(
        &mut self,
        kernel: &Kernel,
        name: String,
        var: &Var,
        depth: usize,
        element: Type,
        parent: Option<(usize, usize)>,
    ) -> usize {
        let (number, leaves) = (self.regions.len(), leaves(&name, element.dimensions().1));
        let count = (depth == 0 || parent.is_none() && !var.ty.is_pointer()).then_some(1);
        let is_aimed = depth == 0
            && var
                .init
                .iter()
                .flat_map(|init| init.values(&var.ty))
                .any(|(_, value)| value.ty().is_pointer() && value.root().is_some());
        self.regions.push(Region {
            name,
            var: var.clone(),
            depth,
            element,
            count,
            before: 0,
            parent,
            leaves: leaves.clone(),
            image: None,
            aimed: Vec::new(),
        });
        for (position, leaf) in leaves
            .iter()
            .enumerate()
            .filter(|_| depth < MAX_DEPTH && !is_aimed)
        {
            let is_leaf =
                |own: &Expr| is_member(own, &leaf.name) || depth == 0 && own.as_var() == Some(var);
            let target = match leaf.ty.element() {
                Some(Type::Void) => used_as(kernel, &is_leaf),
                Some(named) if self.follows_links => Some(completed(kernel, named.clone())),
                other => other.cloned(),
            };
            let Some(target) = target.filter(|it| it.bytes().is_some_and(|bytes| bytes > 0)) else {
                continue;
            };
            let is_column =
                leaf.name == self.regions[number].name && (depth > 0 || var.ty.is_array());
            let name = format!("{}{}", leaf.name, if is_column { "[]" } else { "" });
            self.regions[number].leaves[position].target = Some(self.add(
                kernel,
                name,
                var,
                depth + 1,
                target,
                Some((number, position)),
            ));
        }
        number
    }

    /// Gives a static variable the value that C gives it, where the file says or nothing else can.
    pub fn initialise(&mut self, kernel: &Kernel, number: usize) -> Result<()> {
        let Region { var, depth, .. } = self.regions[number].clone();
        if depth > 0 || var.init.is_none() && var.storage != Storage::LocalStatic {
            return Ok(());
        }
        let values = var
            .init
            .as_ref()
            .map(|init| init.values(&var.ty))
            .unwrap_or_default();
        let mut image = vec![0; data::checked_size(&var.name, var.ty.bytes())?];
        let mut aimed = Vec::new();
        for (offset, value) in values {
            if let Some(name) = value.as_function() {
                self.callbacks.insert((number, offset), name.to_owned());
                continue;
            }
            if value.ty().is_pointer()
                && let Value {
                    place: Place::Region(region),
                    range,
                    ..
                } =
                    RangeAnalysis::new(kernel, self, &BTreeMap::new(), BTreeSet::new()).value(value)
            {
                aimed.push((offset, region, range.low as i64));
            }
            approximate(value).into_iter().for_each(|constant| {
                data::encode(constant, value.ty(), &mut image[offset as usize..])
            });
        }
        aimed.sort_unstable();
        self.regions[number].aimed = aimed;
        self.regions[number].image = Some(image.into());
        Ok(())
    }

    /// Gives globals the bytes that other files start them with.
    pub fn take_initial(&mut self, initial: &FxHashMap<VarId, Arc<[u8]>>) {
        for region in self.regions.iter_mut().filter(|region| region.depth == 0) {
            let bytes = initial.get(&region.var.id);
            if let Some(bytes) = bytes.filter(|own| region.var.ty.bytes() == Some(own.len() as u64))
            {
                region.image = Some(bytes.clone());
            }
        }
    }

    /// The region that is the global `var`, or that the parameter `var` leads to.
    pub fn region_of(&self, var: &Var) -> Option<usize> {
        if let Some(aim) = self.aims.get(&var.id) {
            return aim.map(|(region, _)| region);
        }
        self.regions
            .iter()
            .position(|region| region.var.id == var.id && region.parent.is_none())
    }

    pub fn scalar(&self, var: &Var) -> Option<Constant> {
        match self.arguments.get(&var.id) {
            None if var.ty.is_arithmetic() => Some(self.initial(self.region_of(var)?, 0, 0, 0)),
            known => known.copied(),
        }
    }

    pub fn bytes_of(&self, ty: &Type) -> Option<u64> {
        ty.bytes_with(&|var| self.scalar(var))
    }

    /// The bytes behind one pointer to a region.
    pub fn group_bytes(&self, region: usize) -> Option<u64> {
        self.bytes_of(&self.regions[region].element)?
            .checked_mul(self.regions[region].count?)
    }

    /// How far into its group a pointer points.
    pub fn entry(&self, region: usize) -> u64 {
        self.regions[region].before * self.bytes_of(&self.regions[region].element).unwrap_or(0)
    }

    /// The number of pointers to a region, each with a group of elements of its own.
    pub fn groups(&self, region: usize) -> Option<u64> {
        self.regions[region]
            .parent
            .map_or(Some(1), |(parent, leaf)| self.occurrences(parent, leaf))
    }

    pub fn bytes(&self, region: usize) -> Option<u64> {
        self.group_bytes(region)?.checked_mul(self.groups(region)?)
    }

    /// How many values of a leaf the whole region holds.
    pub fn occurrences(&self, region: usize, leaf: usize) -> Option<u64> {
        let own = &self.regions[region];
        Some(self.bytes(region)? / own.cell_bytes() * own.leaves[leaf].per_cell())
    }

    /// Every pointer in a region: its offset, and the region and offset of its target.
    pub fn pointers(&self, region: usize) -> Vec<(u64, usize, i64)> {
        let own = &self.regions[region];
        let mut pointers = own.aimed.clone();
        for (leaf, target) in own
            .leaves
            .iter()
            .filter_map(|leaf| Some((leaf, leaf.target?)))
        {
            let (pitch, entry) = (self.group_bytes(target).unwrap_or(0), self.entry(target));
            let groups = 0..self.groups(target).unwrap_or(0);
            pointers.extend(groups.map(|group| {
                (
                    leaf.offset_of(group, own.cell_bytes()),
                    target,
                    (group * pitch + entry) as i64,
                )
            }));
        }
        pointers
    }

    /// All that decides the arguments and the data.
    pub fn identity(&self) -> Vec<Vec<u8>> {
        let mut parts = vec![format!("{:?} {}", self.arguments.values(), self.seed).into_bytes()];
        for region in &self.regions {
            let fills: Vec<_> = region.leaves.iter().map(|leaf| &leaf.fill).collect();
            parts.push(
                format!(
                    "{} {:?} {} {fills:?}",
                    region.name, region.count, region.before
                )
                .into_bytes(),
            );
            parts.extend(region.image.as_deref().map(Vec::from));
        }
        if !self.aims.is_empty()
            || self
                .regions
                .iter()
                .any(|own| own.depth > 0 && !own.aimed.is_empty())
        {
            let aimed: Vec<_> = self.regions.iter().map(|region| &region.aimed).collect();
            parts.push(format!("{:?} {aimed:?}", self.aims.values()).into_bytes());
        }
        parts.extend(
            self.functions
                .values()
                .map(|name| name.clone().into_bytes()),
        );
        parts.extend(
            (!self.callbacks.is_empty()).then(|| format!("{:?}", self.callbacks).into_bytes()),
        );
        parts
    }
}

/// A `struct` with `count` elements in the array that it ends in.
pub fn with_trailing(ty: &Type, count: u64) -> Type {
    let mut resized = ty.clone();
    if let Type::Struct(record) = &mut resized {
        let record = Arc::make_mut(record);
        if let Some(last) = record.fields.last_mut()
            && let Type::Array(_, extent) = &mut last.ty
        {
            *extent = Expr::int(count.max(1) as i64);
            record.bytes =
                (last.offset + last.ty.bytes().unwrap_or(0)).next_multiple_of(record.align);
        }
    }
    resized
}

/// The value of an initialiser, with `long double` worked out as `double`.
fn approximate(value: &Expr) -> Option<Constant> {
    let operated = || {
        value
            .operate((), |operand| approximate(operand).ok_or(()))
            .ok()
    };
    value.const_value().or_else(operated)
}
