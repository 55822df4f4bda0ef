//! The objects that live across a test's calls.

use casewright_model::{Call, Function, MAX_INSTANCES, ResourceId, Role, Success, Unit, read_raw};

use crate::ending;
use crate::memory::heap::{Block, Origin};
use crate::memory::space;
use crate::world::world;

#[derive(Clone, Copy, Default)]
pub struct Instance {
    run: u64,
    /// Zero until it is first needed.
    pub variable: usize,
    alive: bool,
    pub destroyed: bool,
}

pub struct Objects {
    instances: Vec<Instance>,
    /// Those that the current call names.
    named: Vec<(ResourceId, u32, Role)>,
}

impl Objects {
    pub fn new(unit: &Unit) -> Self {
        let instances = vec![Instance::default(); unit.resources.len() * MAX_INSTANCES as usize];
        Self { instances, named: Vec::new() }
    }

    /// The instances that have a variable in this run.
    pub fn in_use(&self, run: u64) -> impl Iterator<Item = (ResourceId, &Instance)> {
        let all = self.instances.iter().enumerate();
        all.filter(move |(_, instance)| instance.run == run && instance.variable != 0)
            .map(|(at, instance)| (ResourceId::new(at / MAX_INSTANCES as usize), instance))
    }

    /// The resource whose instance has its variable at this address.
    pub fn resource_at(&self, run: u64, address: usize) -> Option<ResourceId> {
        self.in_use(run).find(|(_, instance)| instance.variable == address).map(|(resource, _)| resource)
    }
}

#[inline]
fn instance(resource: ResourceId, number: u32) -> &'static mut Instance {
    let world = world();
    let at = resource.index() * MAX_INSTANCES as usize + (number % MAX_INSTANCES) as usize;
    let instance = &mut world.objects.instances[at];
    if instance.run != world.run {
        let alive = world.unit.resources[resource].makers.is_empty();
        *instance = Instance { run: world.run, alive, ..Instance::default() };
    }
    instance
}

pub fn variable(resource: ResourceId, number: u32) -> usize {
    let (world, instance) = (world(), instance(resource, number));
    if instance.variable == 0 {
        let ty = &world.unit.types[world.unit.resources[resource].ty];
        let made = world.heap.allocate(Block::new(ty.size, Origin::Object), ty.align, 0, 0);
        instance.variable = made.unwrap_or_else(|| ending::invalid());
    }
    instance.variable
}

/// Whether the call's objects are in a state that allows it.
pub fn admit(function: &Function, call: &Call) -> bool {
    let (unit, named) = (world().unit, &mut world().objects.named);
    named.clear();
    let mut allowed = true;
    unit.for_each_object(function.arguments, &call.arguments, &mut |resource, number, role| {
        let clashes = |&(other, at, its_role): &(ResourceId, u32, Role)| {
            (other, at) == (resource, number) && (role, its_role) != (Role::Uses, Role::Uses)
        };
        allowed &= instance(resource, number).alive == (role != Role::Makes) && !named.iter().any(clashes);
        named.push((resource, number, role));
    });
    allowed && function.returns_new.is_none_or(|resource| !instance(resource, call.instance).alive)
}

/// Notes what the admitted call has made and destroyed, given its result. Says whether it made anything.
pub fn settle(function: &Function, call: &Call, result: &[u8]) -> bool {
    let (unit, mut born) = (world().unit, false);
    let mut came_alive = |resource: ResourceId, number: u32, succeeded: bool| {
        let is_handle = unit.types[unit.resources[resource].ty].pointee().is_some();
        // SAFETY: a handle's variable is a block that holds a pointer.
        let alive =
            succeeded && (!is_handle || unsafe { space::read::<usize>(variable(resource, number)) } != 0);
        let instance = instance(resource, number);
        (instance.alive, instance.destroyed) = (alive, false);
        born |= alive;
    };
    for &(resource, number, role) in &world().objects.named {
        match role {
            Role::Uses => {}
            Role::Destroys => {
                let instance = instance(resource, number);
                (instance.alive, instance.destroyed) = (false, true);
            }
            Role::Makes => {
                let zero = read_raw(&result[..result.len().min(16)]) == 0;
                let succeeded =
                    function.success == Success::Always || zero == (function.success == Success::Zero);
                came_alive(resource, number, succeeded);
            }
        }
    }
    if let Some(resource) = function.returns_new {
        let size = result.len().min(unit.types[unit.resources[resource].ty].size);
        // SAFETY: the variable is a block of the resource's type.
        unsafe { space::bytes(variable(resource, call.instance), size) }.copy_from_slice(&result[..size]);
        came_alive(resource, call.instance, true);
    }
    born
}
