//! The ways in which a run stops early, and whose fault a bad access is.

use casewright_instrument::abi;
use casewright_model::{Ending, Extent, Fault, FaultKind, PlaceId};

use crate::context;
use crate::memory::heap::{Block, Heap};
use crate::memory::shadow;
use crate::memory::space::{self, control};
use crate::world::{Stop, world};

/// Addresses below this come from a null pointer and an offset.
const NEAR_NULL: usize = 1 << 16;
/// Library calls burn one unit of fuel for this many bytes, so that fuel stays a measure of time.
const BYTES_PER_FUEL: usize = 64;

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Write,
}

pub fn stop(stop: Stop) -> ! {
    world().stop = stop;
    context::leave()
}

pub fn invalid() -> ! {
    stop(Stop::Ended(Ending::Invalid))
}

pub fn exit(status: i32) -> ! {
    stop(Stop::Exited(status))
}

/// Before the user's code has been entered there is no place, and nothing is its fault.
fn end_at_place(ending: impl FnOnce(PlaceId) -> Ending) -> ! {
    let place = PlaceId(control().place);
    if place.index() >= world().program.places.len() { invalid() } else { stop(Stop::Ended(ending(place))) }
}

pub fn fault(kind: FaultKind) -> ! {
    end_at_place(|place| Ending::Fault(Fault { kind, place }))
}

pub fn out_of_fuel() -> ! {
    let world = world();
    let burnt = |left: i64| world.fuel - left;
    let scripted = world.scripts.kept_alive_at.is_some_and(|left| burnt(left) >= burnt(control().fuel) / 2);
    end_at_place(|place| Ending::OutOfFuel { place, scripted })
}

#[inline(always)]
pub fn burn(bytes: usize) {
    let control = control();
    control.fuel -= (bytes / BYTES_PER_FUEL) as i64;
    if control.fuel < 0 {
        out_of_fuel();
    }
}

/// Ends the run unless all of the range may be used.
#[inline(always)]
pub fn check(address: usize, length: usize, access: Access) {
    if shadow::usable(address, length) < length {
        bad_access(address, length, access);
    }
}

/// Ends the run for an access that starts in mapped memory and meets poison.
#[cold]
pub fn bad_access(address: usize, length: usize, access: Access) -> ! {
    let world = world();
    if let Some(&block) = world.heap.nearest(address).filter(|block| block.distance(address) < 1 << 20) {
        if block.freed && block.distance(address) == 0 {
            fault(FaultKind::UseAfterFree);
        }
        if block.grows.is_some() {
            overran(&block, address, length);
        }
    }
    if !space::CORE.contains(&address) {
        wild_access(address);
    }
    fault(match access {
        Access::Read => FaultKind::OutOfBoundsRead,
        Access::Write => FaultKind::OutOfBoundsWrite,
    })
}

fn overran(block: &Block, address: usize, length: usize) -> ! {
    let world = world();
    let may_grow = !block.freed && address >= block.start && Heap::is_among_slots(block.start);
    if may_grow && world.growth.ask(world.unit, block, (address - block.start).saturating_add(length)) {
        stop(Stop::Grew);
    }
    world.growth.give_up();
    invalid()
}

/// Ends the run for an access to memory that is not the code's.
pub fn wild_access(address: usize) -> ! {
    let world = world();
    if world.scripts.has_registers() && abi::REGISTERS.contains(&address) {
        invalid();
    }
    if address < NEAR_NULL {
        fault(FaultKind::NullDereference);
    }
    // With a 64-bit index, an overrun of a buffer of unknown size can land anywhere.
    let is_open = |block: &Block| block.grows.is_some_and(|(buffer, _)| buffer.extent == Extent::Open);
    if Heap::is_among_slots(address)
        || (!space::is_near_core(address) && world.heap.blocks.iter().any(is_open))
    {
        world.growth.give_up();
        invalid();
    }
    fault(FaultKind::Crash)
}
