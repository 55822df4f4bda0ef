//! The unit's resources: their variables and their public members.

use casewright_model::{Form, Resource, ResourceId, ShapeId};

use super::Builder;
use super::objects::Holding;
use super::shapes::Scope;
use super::ties::Tie;
use super::wanted::Wanted;
use crate::flow::{Uses, Written};

impl<'a> Builder<'_, 'a> {
    /// Its makers and destroyers are filled in when all the functions have their numbers.
    pub fn resource(&mut self, plan: usize) -> ResourceId {
        if let Some(at) = self.resource_plans.iter().position(|&known| known == plan) {
            return ResourceId::new(at);
        }
        let objects = self.objects;
        let ty = self.types.convert(objects.plans[plan].ty);
        let public = self.public_members(plan);
        let name = objects.plans[plan].name.clone();
        self.resource_plans.push(plan);
        self.unit.resources.push(Resource { name, ty, makers: Vec::new(), destroyers: Vec::new(), public });
        ResourceId::new(self.resource_plans.len() - 1)
    }

    /// Callers set what the module never does, the buffers that it only consumes, and the settings
    /// to which it only gives a default.
    fn public_members(&mut self, plan: usize) -> Option<ShapeId> {
        let (plan, flow, everything) = (&self.objects.plans[plan], self.flow, self.everything);
        let record = plan.ty.record().filter(|record| plan.holding == Holding::Owned && !record.is_union)?;
        let making = flow.reach(plan.makers.iter().map(|&(routine, _)| routine));
        let mut wants = self.member_wants(plan.ty.file, record);
        let only_has_default = |slot| {
            flow.facts.iter().enumerate().all(|(routine, facts)| {
                let is_default = |written| {
                    matches!(written, Written::Zero | Written::Constant) && making.routines.contains(routine)
                };
                facts.writes.iter().all(|&(target, written)| target != slot || is_default(written))
            })
        };
        let is_public = |wanted: &Wanted<'a>| {
            let Some(slot) = wanted.slot.filter(|&slot| everything.reads(slot)) else { return false };
            let is_owned =
                everything.allocates.contains(slot.index()) || flow.uses(Some(slot)).contains(Uses::FREED);
            match wanted.tie {
                Tie::Measured(_) | Tie::Ended => {
                    let is_input = flow.facts.iter().any(|facts| facts.reads_first.contains(&slot));
                    wanted.ty.pointee().is_some()
                        && is_input
                        && !making.sets.contains(slot.index())
                        && !is_owned
                }
                Tie::None if wanted.ty.numeric().is_some() => only_has_default(slot),
                Tie::None
                    if wanted.ty.is_void_pointer()
                        && !flow.uses(Some(slot)).intersects(Uses::READ | Uses::WRITTEN) =>
                {
                    false
                }
                Tie::None => !everything.sets.contains(slot.index()) && !is_owned,
                _ => false,
            }
        };
        let chosen: Vec<bool> = wants.iter().map(is_public).collect();
        if !chosen.contains(&true) {
            return None;
        }
        for wanted in &mut wants {
            wanted.doubtful =
                wanted.tie == Tie::None && wanted.slot.is_some_and(|slot| everything.writes(slot));
        }
        let mut scope = Scope::new(everything);
        let members = self.members(&mut scope, wants, chosen);
        self.public_stubs.extend(scope.callback_stubs);
        let ty = self.types.convert(plan.ty);
        Some(self.add_shape(ty, Form::Record { members, overlay: true }, false))
    }
}
