//! The definitions that stand in for what surrounds the code: stubs, helpers and variables.

use std::collections::BTreeSet;

use casewright_model::{
    Callee, CalleeId, Effect, Form, GlobalId, MOST_RECORDED_ARGUMENTS, Padding, ShapeId, StubId, StubOrigin,
    Type, TypeKind,
};

use crate::body::Body;
use crate::c::declare::declare;
use crate::c::wrap::wrap;
use crate::context::Context;
use crate::names::{Scope, numbered};

/// Whether a stub's argument of this type can be compared with an expected one.
pub fn is_recorded(ty: &Type) -> bool {
    ty.pointee().is_some()
        || ty
            .number()
            .is_some_and(|number| number.bits() <= 64 && ty.size != 2 || !number.is_float() && ty.size <= 8)
}

pub struct AnswerMember {
    pub name: String,
    pub effect: Effect,
    pub shape: ShapeId,
    /// The answer is just this value, with no struct around it.
    pub is_whole: bool,
}

fn parameter_names(context: &Context, id: StubId, scope: &mut Scope) -> Vec<String> {
    let name =
        |(at, parameter): (usize, &casewright_model::Field)| match parameter.name.trim_start_matches('_') {
            "" => scope.fresh(&format!("argument_{}", at + 1)),
            name => scope.fresh(name),
        };
    context.unit.stubs[id].parameters.iter().enumerate().map(name).collect()
}

pub fn answer_members(context: &Context, id: StubId) -> Vec<AnswerMember> {
    let stub = &context.unit.stubs[id];
    let mut scope = Scope::new(&context.taken);
    let parameters = parameter_names(context, id, &mut Scope::new(&context.taken));
    let member = |(&effect, &shape): (&Effect, &ShapeId)| {
        let name = scope.fresh(match effect {
            Effect::Return { .. } => "result",
            Effect::ReturnParameter { .. } => "fails",
            Effect::Store { parameter } | Effect::Fill { parameter, .. } => &parameters[parameter],
            Effect::Errno => "error_number",
            Effect::Exit => "status",
        });
        AnswerMember { name, effect, shape, is_whole: matches!(stub.effects[..], [Effect::Return { .. }]) }
    };
    stub.effects.iter().zip(context.unit.shapes[stub.answer].members()).map(member).collect()
}

/// Every definition that a file needs if it passes these `callees`.
pub fn definitions(context: &Context, mut callees: BTreeSet<CalleeId>) -> Vec<String> {
    let unit = context.unit;
    let is_linked = |&id: &StubId| unit.stubs[id].origin != StubOrigin::Callback;
    let mut waiting: Vec<StubId> = (0..unit.stubs.len()).map(StubId::new).filter(is_linked).rev().collect();
    let (mut callbacks, mut linked, mut defined) = (Vec::new(), Vec::new(), BTreeSet::new());
    // A stub's usual answer may itself hold a callback, which must then be declared before it.
    let (mut held, mut heads) = (BTreeSet::new(), Vec::new());
    while let Some(id) = waiting.pop().or_else(|| next_callback(context, &callees, &defined)) {
        defined.insert(id);
        let (head, lines) = stub(context, id, &mut held);
        callees.extend(&held);
        heads.push((id, head));
        if is_linked(&id) { &mut linked } else { &mut callbacks }.push(lines);
    }
    let helpers = callees.iter().filter_map(|&callee| match &unit.callees[callee] {
        Callee::Helper { definition, .. } => Some(definition.trim().lines().map(String::from).collect()),
        _ => None,
    });
    let is_held = |id: &StubId| {
        held.iter().any(|&callee| matches!(unit.callees[callee], Callee::Stub(stub) if stub == *id))
    };
    let mut prototypes = Vec::new();
    heads
        .iter()
        .filter(|(id, _)| is_held(id))
        .for_each(|(_, head)| wrap(&format!("{head};"), 0, &mut prototypes));
    let paragraphs =
        [variables(context), prototypes].into_iter().chain(helpers).chain(callbacks).chain(linked);
    paragraphs
        .filter(|lines| !lines.is_empty())
        .flat_map(|lines| [String::new()].into_iter().chain(lines))
        .collect()
}

fn next_callback(
    context: &Context,
    callees: &BTreeSet<CalleeId>,
    defined: &BTreeSet<StubId>,
) -> Option<StubId> {
    callees.iter().find_map(|&callee| match context.unit.callees[callee] {
        Callee::Stub(stub) if !defined.contains(&stub) => Some(stub),
        _ => None,
    })
}

fn variables(context: &Context) -> Vec<String> {
    let mut lines = Vec::new();
    for (at, global) in context.unit.globals.iter().enumerate() {
        let (name, ty) = (context.global_name(GlobalId::new(at)), &context.unit.types[global.ty]);
        let spelling =
            if ty.spelling.is_empty() { &format!("__typeof__({})", global.name) } else { &ty.spelling };
        let linkage = if global.undefined { "" } else { "extern " };
        if name != global.name {
            lines.push(format!("{linkage}{} __asm__(\"{}\");", declare(spelling, &name), global.name));
        } else if global.undefined || !global.visible {
            lines.push(match ty.pointee() {
                Some(_) => {
                    format!("{linkage}{};", declare(spelling, &format!("{}{name}", global.qualifiers)))
                }
                None => format!("{linkage}{}{};", global.qualifiers, declare(spelling, &name)),
            });
        }
    }
    lines
}

fn answer_type(context: &Context, id: StubId, members: &[AnswerMember]) -> Vec<String> {
    let (unit, name) = (context.unit, format!("{}_answer", context.stubs[id.index()].label));
    let spelling = |member: &AnswerMember| match (member.effect, &unit.type_of(member.shape).spelling) {
        (Effect::Fill { .. }, _) => "struct cw_bytes".into(),
        (Effect::Store { parameter }, spelling) if spelling.is_empty() => {
            format!("__typeof__(*({})0)", unit.types[unit.stubs[id].parameters[parameter].ty].spelling)
        }
        (_, spelling) => spelling.clone(),
    };
    match members {
        [] => Vec::new(),
        [only] if only.is_whole => vec![format!("typedef {};", declare(&spelling(only), &name))],
        _ => {
            let fields =
                members.iter().map(|member| format!("    {};", declare(&spelling(member), &member.name)));
            ["typedef struct {".into()].into_iter().chain(fields).chain([format!("}} {name};")]).collect()
        }
    }
}

/// Gives the function's head, and the lines of its whole definition.
fn stub(context: &Context, id: StubId, callees: &mut BTreeSet<CalleeId>) -> (String, Vec<String>) {
    let (unit, members) = (context.unit, answer_members(context, id));
    let (stub, names) = (&unit.stubs[id], &context.stubs[id.index()]);
    let mut body = Body::with_static_buffers(context);
    let parameters = parameter_names(context, id, &mut body.scope);
    let types = || stub.parameters.iter().map(|parameter| &unit.types[parameter.ty]);

    let answer = body.scope.fresh("answer");
    if !members.is_empty() {
        let usual = numbered("usual", |name| {
            !context.taken.contains(name) && !parameters.iter().any(|other| other == name)
        });
        let init = body.answer(id, &unit.simplest(stub.answer), &usual);
        body.push(format!("{}_answer {usual} = {init}, {answer} = NEXT_ANSWER({0}, {usual});", names.label));
        body.push(String::new());
    }
    let mut recorded = vec![names.label.as_str()];
    for (at, (ty, name)) in types().zip(&parameters).enumerate() {
        let is_kept = at < MOST_RECORDED_ARGUMENTS && !stub.pure;
        recorded.extend(is_kept.then_some(if is_recorded(ty) { name.as_str() } else { "ANY_VALUE" }));
        if !is_kept || !is_recorded(ty) {
            body.push(format!("(void){name};"));
        }
    }
    if !stub.pure {
        body.push(format!("CALLED({});", recorded.join(", ")));
    }
    let mut effects: Vec<&AnswerMember> = members.iter().collect();
    effects.sort_by_key(|member| is_final(member.effect));
    let value = |member: &AnswerMember| {
        if member.is_whole { answer.clone() } else { format!("{answer}.{}", member.name) }
    };
    for member in effects {
        body.push(effect(context, id, member, [&value(member), &value(&members[0])], &parameters));
    }
    let result = &unit.types[stub.result];
    if !stub.effects.iter().copied().any(is_final) && !matches!(result.kind, TypeKind::Void) {
        body.push(if result.fields().is_empty() {
            "return 0;".into()
        } else {
            format!("return ({}){{0}};", result.spelling)
        });
    }

    let mut list: Vec<String> =
        types().zip(&parameters).map(|(ty, name)| declare(&ty.spelling, name)).collect();
    match (list.is_empty(), stub.variadic) {
        (true, false) => list.push("void".into()),
        (false, true) => list.push("...".into()),
        _ => {}
    }
    let linkage = if stub.origin == StubOrigin::Callback { "static " } else { "" };
    let head =
        linkage.to_owned() + &declare(&result.spelling, &format!("{}({})", names.function, list.join(", ")));
    let mut lines = answer_type(context, id, &members);
    lines.extend((lines.len() > 1).then(String::new));
    wrap(&head, 0, &mut lines);
    lines.push("{".into());
    body.statements.iter().for_each(|statement| wrap(statement, 4, &mut lines));
    lines.push("}".into());
    callees.append(&mut body.callees);
    (head, lines)
}

fn is_final(effect: Effect) -> bool {
    matches!(effect, Effect::Return { .. } | Effect::ReturnParameter { .. } | Effect::Exit)
}

fn effect(
    context: &Context,
    id: StubId,
    member: &AnswerMember,
    [value, result]: [&str; 2],
    parameters: &[String],
) -> String {
    let unit = context.unit;
    let is_consumed = match &unit.shapes[member.shape].form {
        Form::Stream { .. } => true,
        Form::Pointer(pointer) => pointer.heap,
        _ => false,
    };
    match member.effect {
        Effect::Return { at_most: Some(limit) } => {
            let (limit, ty) = (&parameters[limit], &unit.types[unit.stubs[id].result].spelling);
            format!(
                "return {value} > 0 && (unsigned long long){value} > (unsigned long long){limit} ? ({ty}){limit} : {value};"
            )
        }
        Effect::Return { .. } if is_consumed => format!("return FRESH({value});"),
        Effect::Return { .. } => format!("return {value};"),
        Effect::ReturnParameter { parameter } => {
            format!("return {value} ? NULL : (void *){};", parameters[parameter])
        }
        Effect::Store { parameter } if is_consumed => {
            format!("STORE({}, (void *){{FRESH({value})}});", parameters[parameter])
        }
        Effect::Store { parameter } => format!("STORE({}, {value});", parameters[parameter]),
        Effect::Fill { parameter, limit, padding } => {
            let (target, limit) = (&parameters[parameter], &parameters[limit]);
            match padding {
                Padding::None => format!("FILL({target}, {value}, {limit});"),
                Padding::UpToResult => format!("DELIVER({target}, {value}, {limit}, {result});"),
                Padding::UpToResultOrLimit => {
                    format!(
                        "DELIVER({target}, {value}, {limit}, {result} ? (long long){result} : (long long){limit});"
                    )
                }
            }
        }
        Effect::Errno => format!("ERRNO = {value} != 0 ? {value} : ERRNO;"),
        Effect::Exit => format!("EXIT({value});"),
    }
}
