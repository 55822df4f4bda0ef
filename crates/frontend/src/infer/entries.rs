//! Which functions are tested, and which others a test may call.

use anyhow::{Result, bail};
use casewright_files::nearest_name;

use crate::Options;
use crate::flow::Flow;
use crate::linked::{Linked, Routine};
use crate::syntax::CType;

pub struct Entries {
    pub tested: Vec<usize>,
    /// The tested functions, and the public ones that may set up or tear down.
    pub callable: Vec<usize>,
    /// Statics that may set up for other statics.
    pub hidden: Vec<usize>,
    /// Statics that only forced tests call.
    pub forced: Vec<usize>,
    /// The functions that the hints name for setting up.
    pub set_up: Vec<usize>,
    pub skipped: Vec<(String, String)>,
}

/// Why no test can call this function.
fn obstacle(linked: &Linked, id: usize, options: &Options) -> Option<String> {
    let routine = &linked.routines[id];
    if routine.replaced {
        return Some("it is replaced by a stub".into());
    }
    if options.hints.skips(routine.name()) && !options.functions.iter().any(|name| name == routine.name()) {
        return Some("the hints say to skip it".into());
    }
    linked.parameter_types(id).enumerate().find_map(|(at, ty)| {
        let spelling = ty.record().map_or(&ty.data().spelling, |record| &record.spelling);
        let is_jump_buffer = ty.pointed_record().is_some_and(|record| record.key.ends_with("__jmp_buf_tag"));
        let problem = if ty.is_va_list() || is_jump_buffer {
            "can only be filled by a function that is still running"
        } else if spelling.is_empty() && ty.pointee().is_none()
            || ty.data().size == 0 && ty.record().is_none()
        {
            "has a type that a test cannot name"
        } else {
            return None;
        };
        Some(format!("its parameter `{}` {problem}", linked.parameter_name(id, at)))
    })
}

fn find_named(linked: &Linked, name: &str, among: &[usize], what: &str) -> Result<usize> {
    let names = || among.iter().map(|&id| linked.routines[id].name());
    match (names().position(|known| known == name), nearest_name(name, names())) {
        (Some(at), _) => Ok(among[at]),
        (None, Some(near)) => {
            bail!("{} {what} `{name}`; did you mean `{near}`?", linked.main().source.path.display())
        }
        (None, None) => bail!("{} {what} `{name}`", linked.main().source.path.display()),
    }
}

pub fn choose(linked: &Linked, flow: &Flow, options: &Options) -> Result<Entries> {
    let bound = super::linker_symbols::bound_to_layout(linked, flow);
    let obstacle = |id: usize| obstacle(linked, id, options).or_else(|| bound.get(&id).cloned());
    let all: Vec<usize> = (0..linked.routines.len()).collect();
    let select = |test: &dyn Fn(usize, &Routine) -> bool| -> Vec<usize> {
        let mut chosen: Vec<usize> =
            all.iter().copied().filter(|&id| test(id, &linked.routines[id])).collect();
        chosen.sort_by_key(|&id| (linked.routines[id].file, linked.routines[id].declaration.line));
        chosen
    };
    for name in &options.stubs {
        find_named(linked, name, &all, "has no function")?;
    }
    let defined = select(&|_, routine| routine.visible.is_some_and(|visible| visible.body.is_some()));
    let own = select(&|_, routine| {
        routine.visible.is_some_and(|visible| {
            visible.body.is_some() && (visible.in_main_file || visible.external && !visible.inline)
        })
    });
    let mut skipped = Vec::new();
    let mut tested = Vec::new();
    for name in &options.functions {
        let id = find_named(linked, name, &defined, "defines no function")?;
        if let Some(reason) = obstacle(id).filter(|_| options.functions.len() == 1) {
            bail!("`{name}` cannot be tested: {reason}");
        }
        if !tested.contains(&id) {
            tested.push(id);
        }
    }
    if options.functions.is_empty() {
        tested = public(linked, flow, &own);
    }
    tested.retain(|&id| {
        let reason = obstacle(id);
        skipped.extend(reason.clone().map(|reason| (linked.routines[id].name().to_owned(), reason)));
        reason.is_none()
    });
    let usable = |id: usize, routine: &Routine| {
        routine.visible.is_some() && routine.body().is_some() && obstacle(id).is_none()
    };
    let reach = flow.reach(tested.iter().copied());
    let statics =
        own.iter().copied().filter(|id| !linked.routines[*id].declaration.external && !tested.contains(id));
    let is_wanted = |id: usize| options.functions.is_empty() || reach.routines.contains(id);
    let forced: Vec<usize> = statics
        .clone()
        .filter(|&id| options.force_state && is_wanted(id) && usable(id, &linked.routines[id]))
        .collect();
    for id in statics
        .clone()
        .filter(|&id| options.functions.is_empty() && !reach.routines.contains(id) && !forced.contains(&id))
    {
        let reason = obstacle(id)
            .unwrap_or_else(|| "it is static, and no tested function calls it; -f tests it directly".into());
        skipped.push((linked.routines[id].name().to_owned(), reason));
    }
    let set_up = select(&|id, routine| options.hints.sets_up(routine.name()) && usable(id, routine));
    let callable = select(&|id, routine| {
        let is_public =
            routine.declaration.external || (routine.declaration.inline && !routine.declaration.in_main_file);
        tested.contains(&id)
            || set_up.contains(&id)
            || (is_public && routine.name() != "main" && usable(id, routine))
    });
    let tests_statics =
        !options.functions.is_empty() && tested.iter().any(|&id| !linked.routines[id].declaration.external);
    let hidden = statics
        .filter(|&id| tests_statics && !set_up.contains(&id) && usable(id, &linked.routines[id]))
        .collect();
    Ok(Entries { tested, callable, hidden, forced, set_up, skipped })
}

/// The external functions, and the statics that the outside calls all the same: those in a table
/// of operations, and those of a header.
fn public(linked: &Linked, flow: &Flow, own: &[usize]) -> Vec<usize> {
    let is_external = |id: usize| linked.routines[id].declaration.external;
    let is_header = linked.main().source.path.extension().is_some_and(|extension| extension == "h")
        || !own.iter().any(|&id| is_external(id));
    let mut is_called = vec![false; linked.routines.len()];
    for (caller, facts) in flow.facts.iter().enumerate() {
        // The C library calls what it is given, as `qsort` does; so may a stub.
        let passes_on = facts.calls_by_name.iter().any(|&callee| {
            linked.routines[callee].body().is_none()
                && linked.parameter_types(callee).any(CType::is_function_pointer)
        });
        let callees = if passes_on { &facts.calls } else { &facts.calls_by_name };
        callees.iter().filter(|&&callee| callee != caller).for_each(|&callee| is_called[callee] = true);
    }
    let is_called_by_type = |id: usize| {
        let ty = linked.main().ty(linked.routines[id].declaration.ty);
        flow.facts.iter().flat_map(|facts| &facts.calls_by_pointer).any(|called| called.same_as(ty))
    };
    let is_public = |&id: &usize| {
        is_external(id)
            || (is_header && linked.routines[id].declaration.inline)
            || (!is_called[id] && (is_header || (flow.is_address_taken(id) && !is_called_by_type(id))))
    };
    own.iter().copied().filter(is_public).collect()
}
