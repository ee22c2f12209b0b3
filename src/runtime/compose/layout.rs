//! Where the elements of a value lie on a grid of ranks.

use std::ops::Range;

/// The size of a value. Every element is an `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// One number.
    Scalar,
    /// Its length.
    Vector(usize),
    /// Its rows and its columns.
    Matrix(usize, usize),
}

/// How a value is shared out. In one process, all three are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// A vector is cut over the grid's columns, with a copy on each of its rows. A matrix has its rows cut so,
    /// and its columns over the grid's rows.
    Across,
    /// The other way round. Changing between the two is a transpose.
    Down,
    /// Every rank has all of it.
    Whole,
}

/// A rank's part of a value. A vector counts as one column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// The rows of the whole value.
    pub rows: Range<usize>,
    /// Its columns.
    pub columns: Range<usize>,
}

/// The ranks in rows and columns, as nearly square as their number allows.
#[derive(Clone, Copy)]
pub struct Grid {
    pub rows: usize,
    pub columns: usize,
}

impl Shape {
    /// Rows and columns.
    pub fn sides(self) -> (usize, usize) {
        match self {
            Self::Scalar => (1, 1),
            Self::Vector(length) => (length, 1),
            Self::Matrix(rows, columns) => (rows, columns),
        }
    }

    /// The number of its elements.
    pub fn elements(self) -> usize {
        self.sides().0.saturating_mul(self.sides().1)
    }

    /// 0, 1 or 2.
    pub fn dimensions(self) -> usize {
        match self {
            Self::Scalar => 0,
            Self::Vector(_) => 1,
            Self::Matrix(..) => 2,
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Scalar => write!(f, "a scalar"),
            Self::Vector(length) => write!(f, "a vector of {length}"),
            Self::Matrix(rows, columns) => write!(f, "a matrix of {rows} by {columns}"),
        }
    }
}

impl Layout {
    /// `Down` for `Across`, and the other way round.
    pub fn transposed(self) -> Self {
        match self {
            Self::Across => Self::Down,
            Self::Down => Self::Across,
            Self::Whole => Self::Whole,
        }
    }
}

impl Region {
    /// The number of its elements.
    pub fn elements(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// The row and the column of each element, row by row.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        (self.rows.clone()).flat_map(|row| self.columns.clone().map(move |column| (row, column)))
    }

    /// Where this element lies among the region's own.
    pub fn position(&self, (row, column): (usize, usize)) -> usize {
        (row - self.rows.start) * self.columns.len() + column - self.columns.start
    }

    pub(super) fn meet(&self, other: &Self) -> Self {
        let both = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start)..a.end.min(b.end);
        Self {
            rows: both(&self.rows, &other.rows),
            columns: both(&self.columns, &other.columns),
        }
    }
}

impl Grid {
    pub fn of(ranks: usize) -> Self {
        let rows = (1..=ranks.isqrt())
            .rfind(|rows| ranks.is_multiple_of(*rows))
            .unwrap_or(1);
        Self {
            rows,
            columns: ranks / rows,
        }
    }

    /// Which of the pieces that this layout cuts a vector into is the rank's, and how many there are.
    pub fn piece(self, rank: usize, layout: Layout) -> (usize, usize) {
        match layout {
            Layout::Down => (rank / self.columns, self.rows),
            Layout::Across => (rank % self.columns, self.columns),
            Layout::Whole => (0, 1),
        }
    }

    pub fn region(self, rank: usize, shape: Shape, layout: Layout) -> Region {
        let cut = |length: usize, layout: Layout| {
            let (piece, pieces) = self.piece(rank, layout);
            length * piece / pieces..length * (piece + 1) / pieces
        };
        match shape {
            Shape::Scalar => Region {
                rows: 0..1,
                columns: 0..1,
            },
            Shape::Vector(length) => Region {
                rows: cut(length, layout),
                columns: 0..1,
            },
            Shape::Matrix(rows, columns) => Region {
                rows: cut(rows, layout),
                columns: cut(columns, layout.transposed()),
            },
        }
    }

    /// The number of the copy that a rank's part belongs to. Each copy has every element once.
    pub fn copy(self, rank: usize, shape: Shape, layout: Layout) -> usize {
        match (shape, layout) {
            (Shape::Scalar, _) | (_, Layout::Whole) => rank,
            (Shape::Vector(_), _) => self.piece(rank, layout.transposed()).0,
            (Shape::Matrix(..), _) => 0,
        }
    }
}
