//! The objects that a test's calls make, use and destroy.

use crate::{Call, Form, FunctionId, Path, ResourceId, Role, Test, Unit, Value};

/// The longest test.
pub const MAX_CALLS: usize = 64;

/// One object that a call touches.
#[derive(Clone, Debug)]
pub struct ObjectUse {
    pub resource: ResourceId,
    pub role: Role,
    pub instance: u32,
    /// Its slot within the arguments; none for the result.
    pub path: Option<Path>,
}

impl Unit {
    pub fn simplest_call(&self, function: FunctionId) -> Call {
        Call { function, arguments: self.simplest(self.functions[function].arguments), instance: 0 }
    }

    pub fn objects_of(&self, call: &Call) -> Vec<ObjectUse> {
        let (function, mut uses) = (&self.functions[call.function], Vec::new());
        self.visit_below(function.arguments, &call.arguments, &mut Vec::new(), &mut |path, shape, value| {
            if let (&Form::Object { resource, role, .. }, &Value::Choice(instance, _)) =
                (&self.shapes[shape].form, value)
            {
                uses.push(ObjectUse { resource, role, instance, path: Some(path.to_vec()) });
            }
        });
        let made = |resource| ObjectUse { resource, role: Role::Makes, instance: call.instance, path: None };
        uses.extend(function.returns_new.map(made));
        uses
    }

    /// Points the first place where `call` has this role for the resource at another instance.
    pub fn redirect(&self, call: &mut Call, resource: ResourceId, role: Role, instance: u32) {
        let uses = self.objects_of(call);
        match uses.iter().find(|object| object.resource == resource && object.role == role).map(|o| &o.path) {
            Some(Some(path)) => {
                let slot = path.iter().fold(&mut call.arguments, |v, &at| &mut v.children_mut()[at as usize]);
                if let Value::Choice(chosen, _) = slot {
                    *chosen = instance;
                }
            }
            Some(None) => call.instance = instance,
            None => {}
        }
    }

    /// Appends a destroyer for each object that may be left alive, the newest first.
    /// Those whose making failed will be skipped.
    pub fn tear_down(&self, test: &mut Test) {
        let mut alive: Vec<(ResourceId, u32)> = Vec::new();
        for object in test.calls.iter().flat_map(|call| self.objects_of(call)) {
            let key = (object.resource, object.instance);
            if object.role == Role::Destroys {
                alive.retain(|&other| other != key);
            } else if !alive.contains(&key) {
                alive.push(key);
            }
        }
        for (resource, instance) in alive.into_iter().rev() {
            let destroyers = self.resources[resource].destroyers.iter().copied();
            let plainest =
                destroyers.min_by_key(|&id| (self.functions[id].forced, self.parameters(id).len()));
            if let Some(destroyer) = plainest.filter(|_| test.calls.len() < MAX_CALLS) {
                let mut call = self.simplest_call(destroyer);
                self.redirect(&mut call, resource, Role::Destroys, instance);
                test.calls.push(call);
            }
        }
    }
}

impl Test {
    /// Drops the calls whose bit in [`Trace::calls_made`](crate::Trace) is clear.
    pub fn keep_calls(&mut self, made: u64) {
        let mut bits = (0..u64::BITS).map(|at| made >> at & 1 == 1);
        self.calls.retain(|_| bits.next().unwrap_or(false));
    }
}
