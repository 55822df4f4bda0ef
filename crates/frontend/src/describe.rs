//! A unit as short text, for tests and for seeing what was inferred.

use casewright_model::{
    Buffer, Callee, Domain, Extent, Field, Form, Function, FunctionId, ShapeId, SourceKind, Success, Unit,
};

/// One line for each function, resource, stub, global, skipped function and note.
///
/// A pointer is `&` and its buffer; `?` marks what may be null, and `~` what is doubtful.
/// Members that stay zero are left out.
pub fn describe(unit: &Unit) -> String {
    let describer = Describer { unit };
    let mut lines: Vec<String> = unit.functions.iter().map(|function| describer.function(function)).collect();
    for resource in &unit.resources {
        let public =
            resource.public.map(|shape| format!(" public {}", describer.whole(shape))).unwrap_or_default();
        let (makers, destroyers) = (describer.names(&resource.makers), describer.names(&resource.destroyers));
        lines.push(format!(
            "resource {}: {} from [{makers}] to [{destroyers}]{public}",
            resource.name, unit.types[resource.ty].spelling
        ));
    }
    for stub in &unit.stubs {
        lines.push(format!(
            "stub {} {:?} {} {:?}",
            stub.name,
            stub.origin,
            describer.whole(stub.answer),
            stub.effects
        ));
    }
    for (index, global) in unit.globals.iter().enumerate() {
        let source = unit
            .sources
            .iter()
            .find(|source| matches!(source.kind, SourceKind::Global(id) if id.index() == index));
        let shape = source.map_or("output".into(), |source| describer.whole(source.shape));
        lines.push(format!(
            "global {}{}: {shape}",
            global.name,
            if global.undefined { " undefined" } else { "" }
        ));
    }
    lines.extend(unit.skipped.iter().map(|(name, reason)| format!("skipped {name}: {reason}")));
    lines.extend(unit.notes.iter().map(|note| format!("note: {note}")));
    lines.into_iter().map(|line| line + "\n").collect()
}

struct Describer<'u> {
    unit: &'u Unit,
}

impl Describer<'_> {
    fn names(&self, functions: &[FunctionId]) -> String {
        functions.iter().map(|&id| self.unit.functions[id].name.as_str()).collect::<Vec<_>>().join(" ")
    }

    fn function(&self, function: &Function) -> String {
        let unit = self.unit;
        let arguments = self.whole(function.arguments);
        let source = |&id: &casewright_model::SourceId| match unit.sources[id].kind {
            SourceKind::Global(global) => unit.globals[global].name.clone(),
            SourceKind::Stub(stub) => unit.stubs[stub].name.clone(),
            kind => format!("{kind:?}"),
        };
        let sources: Vec<String> = function.sources.iter().map(source).collect();
        let remarks = [
            function.returns_new.map(|resource| format!("-> new {}", unit.resources[resource].name)),
            (function.success != Success::Always).then(|| format!("succeeds {:?}", function.success)),
            (!function.entry).then(|| "set-up".into()),
            function.forced.then(|| "forced".into()),
            function.prepares.then(|| "prepares".into()),
            function.uses_libm.then(|| "libm".into()),
            (!function.precondition_lines.is_empty())
                .then(|| format!("asserts {:?}", function.precondition_lines)),
            (!sources.is_empty()).then(|| format!("sees [{}]", sources.join(" "))),
            (!function.affected_by.is_empty())
                .then(|| format!("after [{}]", self.names(&function.affected_by))),
        ];
        let remarks: String = remarks.into_iter().flatten().map(|remark| format!(" {remark}")).collect();
        format!("{}({}){remarks}", function.name, &arguments[1..arguments.len() - 1])
    }

    fn whole(&self, shape: ShapeId) -> String {
        self.shape(shape, &[], &mut Vec::new())
    }

    fn shape(&self, id: ShapeId, siblings: &[Field], seen: &mut Vec<ShapeId>) -> String {
        let (unit, shape) = (self.unit, &self.unit.shapes[id]);
        let ty = &unit.types[shape.ty];
        let text = match &shape.form {
            Form::Zero => "0".into(),
            Form::Number(domain) => {
                let full = Domain::full(domain.number);
                let end = |rank: i128, limit: i128| match (rank == limit, domain.number.is_float()) {
                    (true, _) => String::new(),
                    (false, true) => domain.number.to_f64(domain.number.at_rank(rank)).to_string(),
                    (false, false) => rank.to_string(),
                };
                let high = domain.at_most.map_or(end(domain.high, full.high), |at| siblings[at].name.clone());
                let range = format!(" {}..{high}", end(domain.low, full.low));
                format!("{}{}", ty.spelling, if range == " .." { "" } else { &range })
            }
            Form::Record { .. } | Form::Union { .. } if seen.contains(&id) => ty.spelling.clone(),
            Form::Record { members, .. } | Form::Union { members } => {
                seen.push(id);
                let filled = ty
                    .fields()
                    .iter()
                    .zip(members)
                    .filter(|(_, member)| !matches!(unit.shapes[**member].form, Form::Zero));
                let parts: Vec<String> = filled
                    .map(|(field, &member)| {
                        format!("{}: {}", field.name, self.shape(member, ty.fields(), seen))
                    })
                    .collect();
                format!(
                    "{{{}}}",
                    parts.join(if matches!(shape.form, Form::Union { .. }) { " | " } else { ", " })
                )
            }
            Form::Array(buffer) => self.buffer(buffer, siblings, seen),
            Form::Pointer(pointer) => {
                let marks = [
                    (pointer.links, " link"),
                    (pointer.heap, " heap"),
                    (pointer.address_matters, " address"),
                    (pointer.may_point_back, " back"),
                ];
                let marks: String = marks.iter().filter(|(has, _)| *has).map(|(_, mark)| *mark).collect();
                let alias =
                    pointer.may_alias.map(|at| format!(" in {}", siblings[at].name)).unwrap_or_default();
                format!("&{}{marks}{alias}", self.buffer(&pointer.buffer, siblings, seen))
            }
            &Form::End { of } => format!("end of {}", siblings[of].name),
            Form::Callback { choices, .. } => {
                let name = |&callee: &casewright_model::CalleeId| match &unit.callees[callee] {
                    Callee::Existing { name } | Callee::Helper { name, .. } => name.as_str(),
                    &Callee::Stub(stub) => &unit.stubs[stub].name,
                };
                choices.iter().map(name).collect::<Vec<_>>().join(" | ")
            }
            &Form::Object { resource, role, by_address, .. } => {
                format!("{role:?} {}{}", if by_address { "&" } else { "" }, unit.resources[resource].name)
            }
            Form::Stream { .. } => "stream".into(),
            Form::Varargs { choices } => {
                choices.iter().map(|&choice| self.shape(choice, &[], seen)).collect::<Vec<_>>().join(" | ")
            }
        };
        format!("{}{}{text}", if shape.nullable() { "?" } else { "" }, if shape.doubtful { "~" } else { "" })
    }

    fn buffer(&self, buffer: &Buffer, siblings: &[Field], seen: &mut Vec<ShapeId>) -> String {
        let extent = match &buffer.extent {
            Extent::Fixed(count) => format!("[{count}]"),
            Extent::Free => "[any]".into(),
            Extent::Tied { lengths, .. } => format!(
                "[{}]",
                lengths.iter().map(|&at| siblings[at].name.as_str()).collect::<Vec<_>>().join("*")
            ),
            Extent::One => String::new(),
            Extent::Open => "[grows]".into(),
        };
        let marks =
            [if buffer.terminated { "z" } else { "" }, if buffer.output { " out" } else { "" }].concat();
        format!("{}{extent}{marks}", self.shape(buffer.element, &[], seen))
    }
}
