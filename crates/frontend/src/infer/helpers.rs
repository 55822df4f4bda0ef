//! Which external functions are only the helpers of a module that is spread over several files.

use fixedbitset::FixedBitSet;

use super::objects::Objects;
use crate::flow::Flow;
use crate::linked::Linked;

/// A helper expects what only its callers in the other files bring about. Either it is marked private,
/// or it works on an object whose maker's file calls it, and the header that offers the object lacks it.
pub fn find(linked: &Linked, flow: &Flow, objects: &Objects, callable: &[usize]) -> FixedBitSet {
    let routines = &linked.routines;
    let mut takers = vec![Vec::new(); objects.plans.len()];
    for &routine in callable.iter().filter(|_| linked.files.len() > 1) {
        objects.taken_by(routine).for_each(|plan| takers[plan].push(routine));
    }
    let mut helpers = FixedBitSet::with_capacity(routines.len());
    for caller in linked.live.ones() {
        let is_private = |&callee: &usize| {
            routines[callee].file != routines[caller].file && routines[callee].declaration.is_private()
        };
        helpers.extend(flow.facts[caller].calls.iter().copied().filter(is_private));
    }
    for (plan, mut takers) in objects.plans.iter().zip(takers) {
        let makers = || plan.makers.iter().map(|&(maker, _)| maker);
        let header = |routine: usize| &linked.declared(routine).1.header;
        let is_beside_maker =
            |routine: usize| makers().any(|maker| routines[maker].file == routines[routine].file);
        takers.retain(|&taker| {
            !is_beside_maker(taker)
                && makers().all(|maker| header(maker) != header(taker))
                && !plan.is_destroyed_by(taker)
        });
        if !takers.is_empty() {
            let reach = flow
                .reach(linked.live.ones().filter(|&id| routines[id].body().is_some() && is_beside_maker(id)));
            helpers.extend(takers.into_iter().filter(|&taker| reach.routines.contains(taker)));
        }
    }
    helpers
}
