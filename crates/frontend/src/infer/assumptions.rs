//! What was inferred about a function's callers, in words.

use casewright_model::{Extent, Field, Form, Function, Pointer, Role};

use super::Builder;

pub fn of(builder: &Builder, function: &Function) -> Vec<String> {
    let shapes = &builder.unit.shapes;
    let fields = builder.types.list[shapes[function.arguments].ty].fields();
    let mut sentences = Vec::new();
    for (field, &member) in fields.iter().zip(shapes[function.arguments].members()) {
        let shape = &shapes[member];
        let fact = match &shape.form {
            Form::Pointer(_) if shape.doubtful => Some("has valid memory before it".into()),
            Form::Pointer(pointer) => Some(of_pointer(pointer, fields)),
            &Form::End { of } => Some(format!("is the end of `{}`", fields[of].name)),
            Form::Number(domain) => match domain.at_most {
                Some(limit) => Some(format!("is at most `{}`", fields[limit].name)),
                None => shape.doubtful.then(|| "is a valid index".into()),
            },
            &Form::Object { resource, role, .. } if role != Role::Makes => {
                let plan = &builder.objects.plans[builder.resource_plans[resource.index()]];
                let makers: Vec<&str> =
                    plan.makers.iter().map(|&(id, _)| builder.linked.routines[id].name()).collect();
                Some(match makers.is_empty() {
                    true => "starts as zeros and is changed only by calls".into(),
                    false => format!("was made by {}", makers.join(" or ")),
                })
            }
            Form::Zero => Some("is always zero, because values of its type cannot be made".into()),
            Form::Stream { .. } => Some("is an open stream".into()),
            _ => None,
        };
        let null = if shape.nullable() { ", or is null" } else { "" };
        sentences.extend(fact.map(|fact| format!("`{}` {fact}{null}", field.name)));
    }
    sentences
        .extend(function.precondition_lines.iter().map(|line| format!("the assertion at line {line} holds")));
    let required =
        builder.options.hints.for_function(&function.name).into_iter().flat_map(|hints| &hints.requires);
    sentences.extend(required.map(|condition| format!("`{}` holds", condition.get_ref())));
    sentences
}

fn of_pointer(pointer: &Pointer, siblings: &[Field]) -> String {
    let size = match (&pointer.buffer.extent, pointer.buffer.terminated) {
        (Extent::Fixed(count), _) => format!("has {count} elements"),
        (Extent::Tied { lengths, in_bytes }, _) => {
            let names: Vec<&str> = lengths.iter().map(|&at| siblings[at].name.as_str()).collect();
            format!("has `{}` {}", names.join(" * "), if *in_bytes { "bytes" } else { "elements" })
        }
        (_, true) => "ends with a zero".into(),
        (Extent::Free, _) => "is the start of a buffer".into(),
        (Extent::One, _) => "points to one element".into(),
        (Extent::Open, _) => "is as large as the code needs".into(),
    };
    if pointer.heap { format!("{size} and comes from malloc") } else { size }
}
