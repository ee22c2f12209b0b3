//! Which elements are proved to lie within their arrays.

use super::Transformer;
use crate::loops::dependence::{Affine, Condition, Context, Reader, Scope, Site};
use crate::loops::ir::Expr;
use rustc_hash::{FxHashMap, FxHashSet};

impl Transformer {
    /// Those in the nests that never leave their declared extents, by their line and their text. Parameters
    /// count as declared with `first_extent` in the place that C drops.
    pub fn elements_in_range(
        &self,
        first_extent: &dyn Fn(&str) -> Option<Expr>,
    ) -> FxHashSet<(u32, String)> {
        let mut proved: FxHashMap<(u32, String), bool> = FxHashMap::default();
        let context = Context::new(&self.memory, &[]);
        // The nodes of the other nests hold only for some arguments.
        let nests = self.original.nests.iter();
        for nest in nests.filter(|nest| nest.assumed.is_empty() && nest.tests.is_empty()) {
            for site in &Scope::new(&context, &nest.nodes).sites {
                if let Some(place) = site.access.expr.origin().place() {
                    let is_in_range = is_in_range(&context, site, first_extent).unwrap_or(false);
                    *proved
                        .entry((place.line, site.access.text()))
                        .or_insert(true) &= is_in_range;
                }
            }
        }
        proved
            .into_iter()
            .filter(|own| own.1)
            .map(|own| own.0)
            .collect()
    }
}

fn is_in_range(
    context: &Context,
    site: &Site,
    first_extent: &dyn Fn(&str) -> Option<Expr>,
) -> Option<bool> {
    let (array, subscripts) = (site.access.root()?, site.subscripts.as_ref()?);
    let first = first_extent(&array.name)?;
    let extents = Vec::from_iter(
        [&first]
            .into_iter()
            .chain(array.ty.element()?.dimensions().0),
    );
    let reader = Reader::new(context, &[]);
    let is_inside = |value: Affine, extent: &Expr| {
        let outside = [
            Condition::less(&value, &0.into()),
            Condition::at_most(&reader.sum(extent), &value),
        ];
        !context.allows(&site.domain(0).and(Condition::Any(outside.into())))
    };
    let mut pairs = subscripts.iter().zip(&extents);
    Some(
        subscripts.len() == extents.len()
            && pairs.all(|(own, extent)| !own.is_flat() && is_inside(own.column(), extent)),
    )
}
