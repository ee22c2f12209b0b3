//! What a captured call needs of the program that the kernel does not lead to by name: the functions
//! that its data point to, and the `static` variables of other files.

use crate::base::list::push_once;
use crate::lang::harness::captured_functions;
use crate::lang::link::{Extras, Shown};
use crate::lang::{Foreign, Inputs, Source};

/// `known`, and all else that `source` turns out to need. A capture that fails is reported where the data are made.
pub fn wanted(source: &dyn Source, known: &Extras) -> Extras {
    let (mut wanted, linked) = (known.clone(), &source.inputs().linked);
    shown_variables(source.inputs()).for_each(|shown| push_once(&mut wanted.shown, shown));
    for name in captured_functions(source).unwrap_or_default() {
        if linked.own.contains(&name) || linked.symbol_of(&name).is_some() {
            continue;
        }
        match source
            .whole_program()
            .ok()
            .and_then(|whole| whole.hidden(&name))
        {
            Some(shown) => push_once(&mut wanted.shown, shown),
            None => push_once(&mut wanted.names, name),
        }
    }
    wanted
}

pub fn shown_variables(inputs: &Inputs) -> impl Iterator<Item = Shown> {
    inputs.foreign.values().filter_map(|foreign| match foreign {
        Foreign::Static(shown) => Some(shown.clone()),
        Foreign::Global(_) => None,
    })
}
