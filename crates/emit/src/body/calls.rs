//! A test's calls, with the objects that live across them.

use casewright_model::{
    Call, CallOutcome, Expected, Form, Location, Observation, ResourceId, Role, Root, SourceKind, Test,
    TypeKind, Value,
};

use super::checks::{Argument, Made};
use super::values::Slot;
use super::{Body, Object};
use crate::c::declare::declare;

impl Body<'_> {
    /// Writes the whole test. A reproducer has no observation.
    pub fn write(&mut self, test: &Test, observation: &Observation) {
        self.set_world(test);
        let (unchecked, mut previous_was_long) = (CallOutcome::default(), test.calls.len() > 1);
        for (index, call) in test.calls.iter().enumerate() {
            let (start, outcome) =
                (self.statements.len(), observation.calls.get(index).unwrap_or(&unchecked));
            let called_at = self.call(call, outcome, observation.calls.get(index..).unwrap_or_default());
            let is_long = self.statements.len() - start > 1;
            if test.calls.len() == 1 {
                self.break_before(called_at);
            } else if is_long || previous_was_long {
                self.break_before(start);
            }
            previous_was_long = is_long;
        }
    }

    pub fn may_allocate(&self) -> bool {
        self.context.unit.sources.iter().any(|source| source.kind == SourceKind::FailingAllocation)
    }

    /// An object that may still hold memory at the end, since nothing destroyed it.
    pub fn abandoned_object(&self) -> Option<&str> {
        self.objects
            .values()
            .find(|object| object.alive && self.may_allocate())
            .map(|object| object.name.as_str())
    }

    /// The variable of an instance, declared if this is its first use, with its public members set.
    pub(super) fn object(&mut self, id: ResourceId, instance: u32, role: Role, members: &Value) -> String {
        let unit = self.context.unit;
        let (resource, alive) = (&unit.resources[id], role != Role::Destroys);
        let ty = &unit.types[resource.ty];
        let name = match self.objects.get(&(id, instance)) {
            Some(object) => object.name.clone(),
            None => {
                let zero = match ty.kind {
                    TypeKind::Pointer { .. } => "NULL",
                    TypeKind::Number { .. } => "0",
                    _ => "{0}",
                };
                self.variable(&ty.spelling, &resource.name, zero)
            }
        };
        self.objects.insert((id, instance), Object { name: name.clone(), alive });
        if let Some(public) = resource.public {
            self.around.push((resource.ty, name.clone()));
            self.assign(&Slot::new(public, members, &resource.name, name.clone()));
            self.around.pop();
        }
        name
    }

    /// Declares what the arguments need, and gives them with the text of the list.
    fn arguments(&mut self, call: &Call, from_here: &[CallOutcome]) -> (Vec<Argument>, Vec<String>) {
        let unit = self.context.unit;
        let record = Slot::new(unit.functions[call.function].arguments, &call.arguments, "", String::new());
        let (fields, mut slots): (Vec<_>, Vec<_>) = self.member_slots(&record).into_iter().unzip();
        for (at, slot) in slots.iter_mut().enumerate() {
            let is_root = |location: &Location| location.root == Root::Argument(at);
            let is_looked_at = |outcome: &CallOutcome| {
                outcome.owned.iter().chain(outcome.checks.iter().map(|check| &check.location)).any(is_root)
            };
            let is_pointed_to = |(later, outcome): (usize, &CallOutcome)| {
                outcome.checks.iter().any(|check| {
                    matches!(check.expected, Expected::Within { calls_back, argument, .. } if (calls_back, argument) == (later, at))
                })
            };
            slot.shared |= from_here.first().is_some_and(is_looked_at)
                || from_here.iter().enumerate().any(is_pointed_to);
            let by_value = !unit.type_of(slot.shape).fields().is_empty();
            slot.place = if by_value { self.scope.fresh(slot.name) } else { String::new() };
        }
        let (mut arguments, mut list) = (Vec::new(), Vec::new());
        for ((field, slot), mut init) in fields.iter().zip(&slots).zip(self.init_siblings(&slots)) {
            if let Form::Varargs { choices } = &unit.shapes[slot.shape].form {
                for item in slot.value.items() {
                    let Value::Choice(choice, value) = item else { continue };
                    list.push(self.variadic_argument(&Slot::new(
                        choices[*choice as usize],
                        value,
                        "argument",
                        String::new(),
                    )));
                }
                continue;
            }
            if init.text.starts_with('{') {
                let name =
                    if slot.place.is_empty() { self.scope.fresh(slot.name) } else { slot.place.clone() };
                self.push(format!("{} = {};", declare(&unit.types[field.ty].spelling, &name), init.text));
                init.text = name;
            }
            list.push(init.converted());
            arguments.push(Argument { text: init.text, shape: slot.shape });
        }
        self.flush_pending();
        (arguments, list)
    }

    /// No prototype converts it, so it must have its exact type.
    fn variadic_argument(&mut self, slot: &Slot) -> String {
        let (ty, text) = (self.context.unit.type_of(slot.shape), self.init(slot).text);
        let is_wide = ty.number().is_some_and(|number| !number.is_float() && number.bits() > 32);
        match text.as_str() {
            "NAN" | "-NAN" | "INFINITY" | "-INFINITY" => format!("({}){text}", ty.spelling),
            _ if is_wide && text.bytes().all(|byte| byte.is_ascii_digit()) => {
                format!("({}){text}", ty.spelling)
            }
            _ => text,
        }
    }

    /// Writes one call, and says at which statement its preparations end.
    fn call(&mut self, call: &Call, outcome: &CallOutcome, from_here: &[CallOutcome]) -> usize {
        let unit = self.context.unit;
        let function = &unit.functions[call.function];
        let (arguments, list) = self.arguments(call, from_here);
        let expression = format!("{}({})", self.context.function_name(&function.name), list.join(", "));
        self.last_call = expression.clone();
        let closing = self.expect_events(outcome);
        let called_at = self.statements.len();

        let on_result = |location: &Location| location.root == Root::Result;
        let result_checks: Vec<_> =
            outcome.checks.iter().filter(|check| on_result(&check.location)).collect();
        let is_owned = outcome.owned.iter().any(on_result);
        let is_inline = !is_owned
            && function.returns_new.is_none()
            && outcome.exit.is_none()
            && matches!(result_checks[..], [only] if only.location.steps.is_empty());
        let result = if let Some(status) = outcome.exit {
            self.push(format!("CHECK_EXIT({expression}, {status});"));
            None
        } else if let Some(resource) = function.returns_new {
            let alive = !result_checks
                .iter()
                .any(|check| check.location.steps.is_empty() && check.expected == Expected::Null);
            Some(self.new_object(resource, call.instance, &expression, alive))
        } else if is_inline {
            Some(expression.clone())
        } else if is_owned || !result_checks.is_empty() {
            Some(self.variable(&unit.types[function.result].spelling, "result", &expression))
        } else {
            self.push(format!("{expression};"));
            None
        };

        let made = Made { function, arguments, result };
        let mut checks: Vec<_> = outcome.checks.iter().collect();
        checks.sort_by_key(|check| !on_result(&check.location));
        for check in checks {
            match self.assertion(&made, check) {
                Some(text) => self.push(text),
                None if is_inline && on_result(&check.location) => self.push(format!("{expression};")),
                None => {}
            }
        }
        self.statements.extend(closing);
        // Inner blocks go first, while the way to them is still there.
        let owned =
            outcome.owned.iter().filter_map(|location| Some((self.locate(&made, location, None)?, location)));
        let mut owned: Vec<_> = owned.collect();
        owned.sort_by_key(|(_, location)| std::cmp::Reverse(location.steps.len()));
        owned.into_iter().for_each(|(pointer, _)| self.push(format!("FREE({pointer});")));
        self.earlier_arguments.push(made.arguments);
        called_at
    }

    fn new_object(&mut self, id: ResourceId, instance: u32, expression: &str, alive: bool) -> String {
        let resource = &self.context.unit.resources[id];
        let name = match self.objects.remove(&(id, instance)) {
            Some(Object { name, .. }) => {
                self.push(format!("{name} = {expression};"));
                name
            }
            None => self.variable(&self.context.unit.types[resource.ty].spelling, &resource.name, expression),
        };
        self.objects.insert((id, instance), Object { name: name.clone(), alive });
        name
    }
}
