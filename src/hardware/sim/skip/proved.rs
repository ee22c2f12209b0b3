//! The stretches that the run is in.
//!
//! The proof of a stretch covers the loops within it. So those need no look-ahead of their own.

use std::rc::Rc;

use super::patterns::Patterns;
use super::stretch::Stretch;

/// The outermost first.
#[derive(Default)]
pub struct Proved(Vec<Rc<Stretch>>);

/// What is known of a loop that begins.
pub enum Known {
    Stretch(Rc<Stretch>),
    TooShort,
    Nothing,
}

impl Proved {
    pub fn add(&mut self, stretch: Stretch) -> Rc<Stretch> {
        let stretch = Rc::new(stretch);
        self.0.push(stretch.clone());
        stretch
    }

    /// The stretch that begins at this count of instructions, if it has at least `least` of them.
    pub fn at(&mut self, now: u64, least: u64, patterns: &Patterns) -> Known {
        self.0.retain(|own| own.start_of(own.all_passes()) > now);
        while let Some(outer) = self.0.last()
            && let Some((inner, pass)) = outer.inner_at(now)
        {
            if inner.outline.instructions() < least {
                return Known::TooShort;
            }
            let Some(stretch) = outer.enter(inner, pass, patterns) else {
                break;
            };
            let stretch = self.add(stretch);
            if stretch.began == now {
                return Known::Stretch(stretch);
            }
        }
        Known::Nothing
    }
}
