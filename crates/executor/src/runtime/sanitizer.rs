//! The part of the address sanitizer's runtime that instrumented code calls.

use casewright_instrument::abi::AsanGlobal;
use casewright_model::FaultKind;

use super::{nothing, strings};
use crate::context;
use crate::ending::{self, Access};
use crate::memory::shadow;
use crate::memory::space::{self, STACK};

/// The instrumentation leaves this much on each side of a variable-length array.
const ALLOCA_GAP: usize = 32;

pub fn find(name: &str) -> Option<usize> {
    let name = name.strip_prefix("__asan_")?;
    name.strip_prefix("report_").map_or_else(|| support(name), reporter)
}

fn reporter(access: &str) -> Option<usize> {
    symbols! { access;
        "load1" => report::<1, false>,
        "load2" => report::<2, false>,
        "load4" => report::<4, false>,
        "load8" => report::<8, false>,
        "load16" => report::<16, false>,
        "load_n" => report_many::<false>,
        "store1" => report::<1, true>,
        "store2" => report::<2, true>,
        "store4" => report::<4, true>,
        "store8" => report::<8, true>,
        "store16" => report::<16, true>,
        "store_n" => report_many::<true>,
    }
}

fn support(name: &str) -> Option<usize> {
    symbols! { name;
        "load1" => load::<1>,
        "load2" => load::<2>,
        "load4" => load::<4>,
        "load8" => load::<8>,
        "load16" => load::<16>,
        "store1" => store::<1>,
        "store2" => store::<2>,
        "store4" => store::<4>,
        "store8" => store::<8>,
        "store16" => store::<16>,
        "loadN" => load_many,
        "storeN" => store_many,
        "init" | "unregister_globals" => nothing,
        "register_globals" => register_globals,
        "memcpy" => strings::memcpy,
        "memmove" => strings::memmove,
        "memset" => strings::memset,
        "alloca_poison" => poison_alloca,
        "allocas_unpoison" => allow_allocas,
        "handle_no_return" => forget_frames,
        "set_shadow_00" => set_shadow::<0>,
        "set_shadow_01" => set_shadow::<1>,
        "set_shadow_02" => set_shadow::<2>,
        "set_shadow_03" => set_shadow::<3>,
        "set_shadow_04" => set_shadow::<4>,
        "set_shadow_05" => set_shadow::<5>,
        "set_shadow_06" => set_shadow::<6>,
        "set_shadow_07" => set_shadow::<7>,
        "set_shadow_f1" | "set_shadow_f2" | "set_shadow_f3" | "set_shadow_f5" | "set_shadow_f8" => set_shadow::<0xf1>,
    }
}

extern "C" fn load<const SIZE: usize>(address: usize) {
    ending::check(address, SIZE, Access::Read);
}

extern "C" fn store<const SIZE: usize>(address: usize) {
    ending::check(address, SIZE, Access::Write);
}

extern "C" fn load_many(address: usize, size: usize) {
    ending::check(address, size, Access::Read);
}

extern "C" fn store_many(address: usize, size: usize) {
    ending::check(address, size, Access::Write);
}

extern "C" fn report<const SIZE: usize, const WRITE: bool>(address: usize) -> ! {
    ending::bad_access(address, SIZE, if WRITE { Access::Write } else { Access::Read })
}

/// For an access of an odd size, the address is that of its first byte or of its last.
extern "C" fn report_many<const WRITE: bool>(address: usize, _size: usize) -> ! {
    report::<1, WRITE>(address)
}

extern "C" fn register_globals(globals: *const AsanGlobal, count: usize) {
    for index in 0..count {
        // SAFETY: the instrumentation passes an array of that many.
        let global = unsafe { globals.add(index).read() };
        poison_after(global.address + global.size, global.address + global.size_with_redzone);
    }
}

/// Forbids the bytes from `end` to `limit`, and keeps those before.
fn poison_after(end: usize, limit: usize) {
    shadow::poison(end..limit);
    shadow::allow(end & !7..end);
}

extern "C" fn set_shadow<const VALUE: u8>(shadow: usize, count: usize) {
    // SAFETY: the instrumentation names the shadow of its own frame.
    unsafe { space::bytes(shadow, count) }.fill(VALUE);
}

extern "C" fn poison_alloca(address: usize, size: usize) {
    if !STACK.contains(&address) || size > STACK.end - address - 2 * ALLOCA_GAP {
        ending::fault(FaultKind::StackOverflow);
    }
    shadow::poison(address - ALLOCA_GAP..address);
    poison_after(address + size, (address + size).next_multiple_of(ALLOCA_GAP) + ALLOCA_GAP);
}

extern "C" fn allow_allocas(top: usize, bottom: usize) {
    if STACK.contains(&top) && (top..STACK.end).contains(&bottom) {
        shadow::allow(top..bottom & !7);
    }
}

extern "C" fn forget_frames() {
    context::forget_frames(context::stack_pointer());
}
