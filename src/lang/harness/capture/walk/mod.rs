//! From a snapshot to a kernel's memory, by following pointers.
//!
//! A block is an object of the program: a variable, or an allocation. A piece is a block taken as a run
//! of cells of one type. All pointers into a piece keep their distances, so arguments that overlap in the
//! program overlap here. The pieces that one member leads to, such as the rows of a matrix or the nodes of
//! a list, follow each other in one region.

mod bounds;

use super::Snapshot;
use super::convert::{Cell, converted, value};
use crate::lang::Source;
use crate::lang::harness::data::{Leaf, checked_size};
use crate::lang::harness::memory::{Memory, Region, leaves};
use crate::lang::harness::pointee::{all_exprs, is_member, pointee};
use crate::loops::ir::{Expr, Storage, Type, Var};
use crate::{Error, Result};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

/// What `malloc` aligns to, and so what a kernel may expect of each piece.
const ALIGNMENT: u64 = 16;

struct Piece {
    span: Range<u64>,
    cell: Rc<Cell>,
    region: usize,
    offset: u64,
}

/// A pointer that is yet to be followed.
#[derive(Clone)]
struct Lead {
    address: u64,
    /// What it points to, which may be a row of cells.
    element: Type,
    cell: Rc<Cell>,
    name: String,
    /// The argument or the global that it is reached from.
    var: Var,
    /// The region that holds it and its offset there, unless it is an argument.
    holder: Option<(usize, u64)>,
}

struct Walk<'a> {
    source: &'a dyn Source,
    snapshot: &'a Snapshot,
    blocks: BTreeMap<u64, u64>,
    memory: Memory,
    /// By region: its bytes, and the region that first led to it.
    images: Vec<(Vec<u8>, Option<usize>)>,
    /// By the start of their block.
    pieces: BTreeMap<u64, Vec<Piece>>,
    /// Those to plain cells come last, so that a `struct` is found before a pointer to its member.
    leads: [VecDeque<Lead>; 2],
    cells: Vec<Rc<Cell>>,
    /// [`Walk::lead_of`], by the region and the member's offset.
    likes: BTreeMap<(usize, u64), Lead>,
}

/// The memory of `source`'s kernel at the call that `snapshot` shows.
pub fn memory(source: &dyn Source, snapshot: &Snapshot) -> Result<Memory> {
    let mut walk = Walk {
        source,
        snapshot,
        blocks: snapshot.blocks.clone(),
        memory: Memory {
            symbols: (source.inputs().foreign.iter())
                .map(|(id, own)| (*id, own.symbol()))
                .collect(),
            loops_ran: snapshot.loops_run,
            is_as_captured: source.spec().args.is_empty() && source.spec().data.is_empty(),
            ..Memory::empty(source.spec().seed.unwrap_or(0))
        },
        images: Vec::new(),
        pieces: BTreeMap::new(),
        leads: Default::default(),
        cells: Vec::new(),
        likes: BTreeMap::new(),
    };
    walk.take_globals()?;
    walk.take_arguments()?;
    walk.join_neighbours();
    while let Some(lead) = walk.leads.iter_mut().find_map(VecDeque::pop_front) {
        if let Some(((holder, at), name)) = lead.holder.zip(snapshot.functions.get(&lead.address)) {
            walk.memory.callbacks.insert((holder, at), name.clone());
            continue;
        }
        let aim = walk.follow(&lead)?;
        match lead.holder {
            None => drop(walk.memory.aims.insert(lead.var.id, aim)),
            Some((holder, at)) => {
                let aimed = aim.map(|(region, offset)| (at, region, offset as i64));
                walk.memory.regions[holder].aimed.extend(aimed);
            }
        }
    }
    for (region, (image, _)) in walk.memory.regions.iter_mut().zip(walk.images) {
        region.aimed.sort_unstable();
        region.image.get_or_insert(image.into());
    }
    Ok(walk.memory)
}

/// The functions that the data of a captured call point to, if the kernel has any use for such pointers.
pub fn captured_functions(source: &dyn Source) -> Result<Vec<String>> {
    let is_pointer = |expr: &Expr| expr.ty().is_function_pointer() && expr.as_function().is_none();
    let kernel = source.kernel();
    let has_use = || {
        all_exprs(kernel).into_iter().any(is_pointer)
            || kernel.params.iter().any(|own| own.ty.is_function_pointer())
    };
    if source.spec().capture.is_none() || !has_use() {
        return Ok(Vec::new());
    }
    let Memory {
        callbacks,
        functions,
        ..
    } = memory(source, &*source.snapshot()?)?;
    Ok(callbacks
        .into_values()
        .chain(functions.into_values())
        .collect())
}

impl Walk<'_> {
    fn take_globals(&mut self) -> Result<()> {
        let (kernel, inputs) = (self.source.kernel(), self.source.inputs());
        for var in kernel.globals.iter().chain(&inputs.mentioned) {
            self.add_region(&var.name, var, 0, var.ty.clone(), None);
        }
        for region in 0..self.memory.regions.len() {
            let var = self.memory.regions[region].var.clone();
            let name = match var.storage {
                Storage::LocalStatic => self.memory.symbols.get(&var.id).map(|own| &**own),
                _ => Some(&*var.name),
            };
            let found = (self.snapshot.globals.iter()).find(|(own, _)| Some(&*own.name) == name);
            self.memory.regions[region].count = Some(1);
            let Some((host, address)) = found else {
                self.memory.initialise(kernel, region)?;
                self.images[region].0 = vec![0; checked_size(&var.name, var.ty.bytes())?];
                continue;
            };
            let cell = self.cell(&host.ty, &var.ty);
            // A table may be another one for the target.
            if var.qualifiers.is_const && !cell.has_pointers() {
                self.memory.initialise(kernel, region)?;
            }
            checked_size(&var.name, var.ty.bytes())?;
            self.append(*address, *address..address + cell.host_bytes, cell, region);
        }
        let mut unseen = inputs.initial.clone();
        unseen.retain(|id, _| {
            kernel.globals.iter().any(|var| {
                let is_captured =
                    var.storage != Storage::LocalStatic || self.memory.symbols.contains_key(id);
                var.id == *id && (!is_captured || var.qualifiers.is_const)
            })
        });
        self.memory.take_initial(&unseen);
        Ok(())
    }

    fn take_arguments(&mut self) -> Result<()> {
        let (snapshot, params) = (self.snapshot, &self.source.kernel().params);
        if params.len() != snapshot.kernel.params.len() {
            return Err(Error::input(
                "the kernel has other parameters on the host than on its target",
            ));
        }
        for ((var, host), &address) in params
            .iter()
            .zip(&snapshot.kernel.params)
            .zip(&snapshot.arguments)
        {
            if var.ty.is_pointer() {
                self.take_pointer(var, host, snapshot.pointer(address))?;
            } else if var.ty.is_arithmetic() {
                let found = value(snapshot.from(address), &host.ty);
                let is_lost = var
                    .ty
                    .as_int()
                    .zip(found.as_int())
                    .filter(|(ty, found)| ty.is_signed() && !ty.holds(*found));
                if let Some((_, found)) =
                    is_lost.filter(|_| !self.source.spec().args.contains_key(&*var.name))
                {
                    return Err(Error::input(format!(
                        "{}: the program passes {found} for `{name}`, which the target's {} cannot hold; give another, as in `--arg {name}=100`",
                        var.origin,
                        var.ty,
                        name = var.name
                    )));
                }
                self.memory
                    .arguments
                    .extend(converted(found, &var.ty).map(|value| (var.id, value)));
            } else {
                let (cell, region) = (
                    self.cell(&host.ty, &var.ty),
                    self.add_region(&var.name, var, 1, var.ty.clone(), None),
                );
                self.append(address, address..address + cell.host_bytes, cell, region);
            }
        }
        Ok(())
    }

    fn take_pointer(&mut self, var: &Var, host: &Var, address: u64) -> Result<()> {
        if let Some(function) = self.snapshot.functions.get(&address) {
            self.memory.functions.insert(var.id, function.clone());
            return Ok(());
        }
        let own = pointee(self.source.kernel(), &var.ty, &|expr| {
            expr.as_var() == Some(var)
        });
        let of_host = pointee(&self.snapshot.kernel, &host.ty, &|expr| {
            expr.as_var() == Some(host)
        });
        let cell = self.cell(of_host.dimensions().1, own.dimensions().1);
        self.leads[usize::from(cell.is_plain)].push_back(Lead {
            address,
            element: own,
            cell,
            name: var.name.to_string(),
            var: var.clone(),
            holder: None,
        });
        Ok(())
    }

    /// The region and the offset that a pointer leads to. None if it is null, or leads nowhere.
    fn follow(&mut self, lead: &Lead) -> Result<Option<(usize, u64)>> {
        let block = self.blocks.range(..=lead.address).next_back();
        let block = block
            .map(|(&start, &end)| start..end)
            .filter(|block| lead.address <= block.end);
        let key = block.as_ref().map_or(lead.address, |block| block.start);
        if let Some(found) = self
            .pieces
            .get(&key)
            .into_iter()
            .flatten()
            .find_map(|piece| piece.find(lead))
        {
            return Ok(Some(found));
        }
        if lead.cell.members.is_empty()
            && lead
                .cell
                .own
                .as_record()
                .is_some_and(|own| own.trailing_array().is_none())
            || self.snapshot.from(key).is_empty()
        {
            return Ok(None);
        }
        let (span, cell) = self.extent(lead, block)?;
        let count = (span.end - span.start).div_ceil(cell.host_bytes);
        checked_size(&lead.name, count.checked_mul(cell.own_bytes))?;
        let (region, into) = (
            self.region_for(lead, &cell),
            cell.locate(lead.address - span.start),
        );
        let offset = self.append(key, span, cell, region);
        Ok(into.map(|into| (region, offset + into)))
    }

    /// The region of the pointer's name, or for a list or a tree the one that holds the nodes before it.
    fn region_for(&mut self, lead: &Lead, cell: &Cell) -> usize {
        let (regions, holder) = (&self.memory.regions, lead.holder.map(|(region, _)| region));
        let is_fit =
            |&region: &usize| regions[region].depth > 0 && regions[region].element == cell.own;
        let is_by_value = |&region: &usize| {
            regions[region].depth == 1
                && !regions[region].var.is_static()
                && !regions[region].var.ty.is_pointer()
        };
        let mut above = std::iter::successors(holder, |&region| self.images[region].1);
        let found = (above.find(|region| is_fit(region) && !is_by_value(region))).or_else(|| {
            (0..regions.len()).rfind(|region| regions[*region].name == lead.name && is_fit(region))
        });
        let depth = holder.map_or(1, |region| regions[region].depth + 1);
        found.unwrap_or_else(|| {
            self.add_region(&lead.name, &lead.var, depth, cell.own.clone(), holder)
        })
    }

    fn add_region(
        &mut self,
        name: &str,
        var: &Var,
        depth: usize,
        element: Type,
        holder: Option<usize>,
    ) -> usize {
        self.memory.regions.push(Region {
            name: name.to_owned(),
            var: var.clone(),
            depth,
            leaves: leaves(name, element.dimensions().1),
            element,
            count: Some(0),
            before: 0,
            parent: None,
            image: None,
            aimed: Vec::new(),
        });
        self.images.push((Vec::new(), holder));
        self.images.len() - 1
    }

    /// Adds a piece of the block at `key` to a region, and notes its pointers. Gives its offset there.
    fn append(&mut self, key: u64, span: Range<u64>, cell: Rc<Cell>, region: usize) -> u64 {
        let (image, count) = (
            &mut self.images[region].0,
            (span.end - span.start).div_ceil(cell.host_bytes),
        );
        if ALIGNMENT.is_multiple_of(cell.own_bytes) && cell.is_plain {
            image.resize(image.len().next_multiple_of(ALIGNMENT as usize), 0);
        }
        let (offset, bytes) = (image.len() as u64, self.snapshot.from(span.start));
        image.extend(cell.convert(
            &bytes[..bytes.len().min((span.end - span.start) as usize)],
            count,
        ));
        self.memory.regions[region].count = Some(image.len() as u64 / cell.own_bytes);
        for member in cell.members.iter().filter(|(_, own)| own.ty.is_pointer()) {
            let key = (region, member.1.offset);
            let like = self.likes.get(&key).cloned();
            let like = like.unwrap_or_else(|| self.lead_of(region, member));
            self.likes.entry(key).or_insert_with(|| like.clone());
            for (from, to) in cell
                .places(member, count)
                .filter(|(from, _)| span.start + from < span.end)
            {
                let address = self.snapshot.pointer(span.start + from);
                self.leads[usize::from(like.cell.is_plain)].extend((address != 0).then(|| Lead {
                    address,
                    holder: Some((region, offset + to)),
                    ..like.clone()
                }));
            }
        }
        let piece = Piece {
            span,
            cell,
            region,
            offset,
        };
        self.pieces.entry(key).or_default().push(piece);
        offset
    }

    /// What all the pointers in one member of a region have in common.
    fn lead_of(&mut self, region: usize, (host, own): &(Leaf, Leaf)) -> Lead {
        let holder = &self.memory.regions[region];
        let (var, depth) = (holder.var.clone(), holder.depth);
        let is_column = own.name.is_empty() && (depth > 0 || var.ty.is_array());
        let name = format!(
            "{}{}{}",
            holder.name,
            own.name,
            if is_column { "[]" } else { "" }
        );
        let is_it = |expr: &Expr| {
            is_member(expr, &own.name)
                || depth == 0 && expr.as_var().is_some_and(|it| it.name == var.name)
        };
        let element = pointee(self.source.kernel(), &own.ty, &is_it);
        let of_host = pointee(&self.snapshot.kernel, &host.ty, &is_it);
        Lead {
            address: 0,
            cell: self.cell(of_host.dimensions().1, element.dimensions().1),
            element,
            name,
            var,
            holder: None,
        }
    }

    fn cell(&mut self, host: &Type, own: &Type) -> Rc<Cell> {
        let known = self
            .cells
            .iter()
            .find(|cell| cell.host == *host && cell.own == *own);
        known.cloned().unwrap_or_else(|| {
            self.cells.push(Rc::new(Cell::new(host, own)));
            self.cells[self.cells.len() - 1].clone()
        })
    }
}

impl Piece {
    /// The place that a pointer leads to, if that is here, and its members are where its type has them.
    fn find(&self, lead: &Lead) -> Option<(usize, u64)> {
        let from = lead
            .address
            .checked_sub(self.span.start)
            .filter(|_| lead.address <= self.span.end)?;
        let to = self.cell.locate(from)?;
        let is_in_place = |(host, own): &(Leaf, Leaf)| {
            // A pool may hold several types, and so a number where this run of cells has a pointer.
            let is_alike = |ty: &Type| ty.is_pointer() == own.ty.is_pointer();
            self.cell.locate(from + host.offset) == Some(to + own.offset)
                && self.cell.member_at(from + host.offset).is_none_or(is_alike)
        };
        let suits = match self.cell.is_plain {
            _ if lead.address == self.span.end => {
                let last = self.cell.members.last().map(|(_, own)| &own.ty);
                *self.cell.own.dimensions().1 == lead.cell.own || last == Some(&lead.cell.own)
            }
            true => lead.cell.is_plain,
            false => lead.cell.members.iter().all(is_in_place),
        };
        suits.then_some((self.region, self.offset + to))
    }
}
