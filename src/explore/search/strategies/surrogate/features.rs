//! Points as lists of numbers in which near means alike. Numbers that are 1 or more apart are wholly
//! unlike, so a feature is either scaled to 0..1 or a whole number that names a value.

use crate::explore::experiment::space::{Domain, Space};

/// Pairs of sizes give features only among this many sizes, as pairs soon outnumber the trials.
const PAIRING_LIMIT: usize = 8;
/// Up to this many values of a size are learnt one by one, with no need to see remainders.
const FEW_VALUES: u64 = 8;
/// Single precision holds whole numbers up to here.
const NAME_LIMIT: u64 = 1 << 24;

pub struct Features {
    kinds: Vec<Kind>,
    /// How much each is expected to matter before anything is measured.
    pub weights: Vec<f32>,
}

#[derive(Clone, Copy)]
enum Kind {
    /// Which value an axis without an order has.
    Choice(usize),
    /// Where an item stands in the order of a parameter's items.
    Position {
        parameter: usize,
        item: usize,
    },
    /// Which value a size has, for what is special about it alone.
    Identity(Size),
    /// How far along its axis a size is.
    Place(Size),
    Logarithm(Size),
    IsPowerOfTwo(Size),
    /// How often 2 divides a size.
    Alignment(Size),
    /// Such as the footprint of a tile.
    Product(Size, Size),
    /// What is left when one size is divided by another, as a share of the divisor, such as a tile's last iterations.
    Remainder(Size, Size),
}

/// An axis of three or more numbers in order.
#[derive(Clone, Copy)]
struct Size {
    axis: usize,
    parameter: usize,
    len: u64,
    least: f64,
    most: f64,
}

impl Features {
    pub fn of(space: &Space) -> Self {
        let (mut kinds, mut sizes, mut axis) = (Vec::new(), Vec::new(), 0);
        for (parameter, domain) in space.domains().iter().enumerate() {
            let axes = axis..axis + domain.axis_count();
            if let Domain::Permutations(items) = domain {
                kinds.extend(
                    (0..items.len())
                        .filter(|_| items.len() > 1)
                        .map(|item| Kind::Position { parameter, item }),
                );
            } else if let Some(size) = Size::of(domain, parameter, axis) {
                kinds.extend(size.kinds());
                sizes.extend((size.least > 0.0).then_some(size));
            } else {
                kinds.extend(
                    axes.clone()
                        .filter(|&axis| space.axes()[axis].len > 1)
                        .map(Kind::Choice),
                );
            }
            axis = axes.end;
        }
        for (place, &a) in sizes
            .iter()
            .enumerate()
            .filter(|_| sizes.len() <= PAIRING_LIMIT)
        {
            kinds.extend(sizes[..place].iter().flat_map(|&b| a.kinds_with(b)));
        }
        // Two random points are then about as unlike in any space.
        let scale = 2.0 / space.axes().iter().filter(|axis| axis.len > 1).count() as f32;
        let weights = kinds
            .iter()
            .map(|kind| scale * kind.weight(sizes.len()))
            .collect();
        Self { kinds, weights }
    }

    /// How many of the point's sizes are not a power of two. A 0 mostly switches something off, and does not count.
    pub fn odd_sizes(&self, space: &Space, point: &[u64]) -> usize {
        let is_odd = |kind: &&Kind| match kind {
            Kind::IsPowerOfTwo(size) => {
                let number = number(&space.domains()[size.parameter], point[size.axis]);
                (number as u64).count_ones() > 1
            }
            _ => false,
        };
        self.kinds.iter().filter(is_odd).count()
    }

    pub fn at(&self, space: &Space, point: &[u64]) -> Vec<f32> {
        let positions = positions(space, point);
        let number = |size: Size| number(&space.domains()[size.parameter], point[size.axis]);
        let feature = |kind: &Kind| match *kind {
            Kind::Choice(axis) | Kind::Identity(Size { axis, .. }) => {
                (point[axis] % NAME_LIMIT) as f64
            }
            Kind::Position { parameter, item } => positions[parameter][item],
            Kind::Place(size) => point[size.axis] as f64 / (size.len - 1) as f64,
            Kind::Logarithm(size) => size.growth(number(size)) / size.growth(size.most),
            Kind::IsPowerOfTwo(size) => (number(size) as u64).is_power_of_two().into(),
            Kind::Alignment(size) => {
                (f64::from((number(size) as u64).trailing_zeros()) / size.most.log2()).min(1.0)
            }
            Kind::Remainder(a, b) => (number(a) % number(b) / number(b)).sqrt(),
            Kind::Product(a, b) => {
                (a.growth(number(a)) + b.growth(number(b))) / (a.growth(a.most) + b.growth(b.most))
            }
        };
        self.kinds.iter().map(|kind| feature(kind) as f32).collect()
    }
}

impl Kind {
    fn weight(self, sizes: usize) -> f32 {
        match self {
            Self::Place(_) | Self::Logarithm(_) | Self::Position { .. } => 1.0,
            Self::Choice(_) => 0.5,
            Self::Identity(_) | Self::IsPowerOfTwo(_) | Self::Alignment(_) => 0.2,
            Self::Product(..) | Self::Remainder(..) => 1.0 / sizes as f32,
        }
    }
}

impl Size {
    fn of(domain: &Domain, parameter: usize, axis: usize) -> Option<Self> {
        let len = domain
            .axis_lengths()
            .pop()
            .filter(|&len| len > 2 && domain.is_ordered())?;
        let (first, last) = (number(domain, 0), number(domain, len - 1));
        (first != last).then(|| Self {
            axis,
            parameter,
            len,
            least: first.min(last),
            most: first.max(last),
        })
    }

    fn kinds(self) -> Vec<Kind> {
        let mut kinds = vec![Kind::Identity(self), Kind::Place(self)];
        if self.least > 0.0 {
            kinds.push(Kind::Logarithm(self));
        }
        if self.least >= 0.0 && self.most >= 4.0 && self.len > 4 {
            kinds.extend([Kind::IsPowerOfTwo(self), Kind::Alignment(self)]);
        }
        kinds
    }

    fn kinds_with(self, other: Self) -> Vec<Kind> {
        let mut kinds = vec![Kind::Product(self, other)];
        if self.len.min(other.len) > FEW_VALUES {
            kinds.push(if self.most > other.most {
                Kind::Remainder(self, other)
            } else {
                Kind::Remainder(other, self)
            });
        }
        kinds
    }

    fn growth(self, number: f64) -> f64 {
        (number / self.least).ln()
    }
}

fn number(domain: &Domain, digit: u64) -> f64 {
    domain
        .value(&[digit])
        .as_f64()
        .expect("an ordered domain holds numbers")
}

/// For each parameter that is an order, the place of each item, from 0 to 1.
fn positions(space: &Space, mut point: &[u64]) -> Vec<Vec<f64>> {
    let places = |domain: &Domain| {
        let (digits, rest) = point.split_at(domain.axis_count());
        point = rest;
        let Domain::Permutations(items) = domain else {
            return Vec::new();
        };
        let (mut left, mut places): (Vec<usize>, _) =
            ((0..items.len()).collect(), vec![1.0; items.len()]);
        for (place, &digit) in digits.iter().enumerate() {
            places[left.remove(digit as usize)] = place as f64 / digits.len() as f64;
        }
        places
    };
    space.domains().iter().map(places).collect()
}
