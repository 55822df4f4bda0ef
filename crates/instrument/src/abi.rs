//! The contract between a built object and whatever runs it.
//!
//! The object is position-independent x86-64 ELF with no thread-local data (thread-local variables
//! become plain ones) and no constructor section.
//!
//! # Memory
//! The runner maps [`TABLES_BYTES`] of zeroed memory at [`CONTROL`], which holds a [`Control`], the
//! list of reached sites at [`REACHED`] and a [`SiteState`] for each site at [`STATES`]. Before a
//! run it zeroes the states of the sites in the list, and then `reached_count`. A site has been
//! reached exactly when its `distance` is not zero.
//!
//! Nothing that the code may point to (arena, stack, the object itself) lies in [`REGISTERS`].
//!
//! # Exports
//! The thunk's `casewright_call_N`, `casewright_callees` and `casewright_globals`, and
//! [`POISON_GLOBALS`], [`CONSTRUCT`] and [`WRITABLE`]. Every other definition is private, so a name
//! that the unit defines wins over the C library's.
//!
//! # Imports
//! - The thunk's `casewright_stub`, and the hooks named below.
//! - The C library, *under its own names*: nothing is renamed, so the runner wraps a function by
//!   resolving its name to the wrapper. Headers may turn a call into another, such as
//!   `__assert_fail`, `_setjmp`, `__errno_location` or `__isoc99_sscanf`. The back end adds helpers
//!   such as `__divti3`, `__muldc3`, `__addtf3`, `fmod` and `memcpy`.
//! - The address sanitizer's runtime, with the shadow of `a` at `(a >> 3) + SHADOW_OFFSET`:
//!   - `__asan_init()` and `__asan_unregister_globals`, which need do nothing;
//!   - `__asan_register_globals(*const AsanGlobal, count)`;
//!   - `__asan_report_{load,store}{1,2,4,8,16}(address)` and `__asan_report_{load,store}_n(address,
//!     size)`, which never return;
//!   - `__asan_{load,store}{1,2,4,8,16}(address)` and `__asan_{load,store}N(address, size)`, which
//!     check and return (used in very large functions);
//!   - `__asan_memcpy`, `__asan_memmove` and `__asan_memset`;
//!   - `__asan_set_shadow_{00,01,..,07,f1,f2,f3,f5,f8}(shadow address, count)`;
//!   - `__asan_alloca_poison(address, size)` and `__asan_allocas_unpoison(top, bottom)`;
//!   - `__asan_handle_no_return()`, before `longjmp`, `exit` and the like. Frames that are left
//!     without returning keep their poison until the runner clears it.
//!
//! # Faults
//! [`Control::place`] is current at every call, at every access to memory other than a plain
//! variable, and at every hook. A signal handler or a wrapper reads it to learn where the fault is.
//! The thunk never sets it.
//!
//! Arithmetic faults only show as a yes at their `Check` site. The others that a `Check` finds are
//! recorded likewise, and then passed to [`FAULT`].

use std::ops::Range;

use casewright_model::{FaultKind, SiteId, SiteState};

/// The tables lie below 2 GiB, where one instruction can name any address.
pub const CONTROL: usize = 0x7a00_0000;
/// `[SiteId; MAX_SITES]`, in order of first arrival.
pub const REACHED: usize = CONTROL + 0x100;
/// `[SiteState; MAX_SITES]`.
pub const STATES: usize = CONTROL + 0x1000 + MAX_SITES * size_of::<SiteId>();
pub const TABLES_BYTES: usize = STATES + MAX_SITES * size_of::<SiteState>() - CONTROL;
pub const MAX_SITES: usize = 1 << 21;

pub const SHADOW_OFFSET: usize = 1 << 44;

/// The code is compiled as if at this time, which no real build has. So runs repeat, and the replay
/// shows what depends on it.
pub const BUILD_TIME: &str = "987654321";
/// What `__DATE__` and `__TIME__` then are.
pub const BUILD_STAMPS: [&str; 2] = ["Apr 19 2001", "04:25:21"];

/// In [`Control::place`] and [`Control::match_site`]: none.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Control {
    /// Lowered by one at each entry to a routine and each turn of a loop. Below zero, the code
    /// calls [`OUT_OF_FUEL`].
    pub fuel: i64,
    /// A `PlaceId`.
    pub place: u32,
    /// How many sites the list at [`REACHED`] holds.
    pub reached_count: u32,
    /// Set to its `Match` site just before a direct call of one of [`COMPARISONS`]. The wrapper
    /// takes it and leaves [`NONE`], which is thus what a call through a pointer finds.
    pub match_site: u32,
    /// Set by the wrapper of a comparison: its [`match_distance`], or zero for a match. It is the
    /// distance of a branch on the comparison's result.
    pub match_distance: u64,
    /// Set by the runner: the bits that local variables hold until they are assigned.
    pub garbage: u64,
    /// Set by the runner: arrays and structs get those bits too, which takes time.
    pub soils: bool,
}

/// `void (void)`: calls `__asan_register_globals`, and none of the user's code. Call it once.
pub const POISON_GLOBALS: &str = "casewright_poison_globals";
/// `void (void)`: runs the user's constructors, which take fuel and may fault like any routine.
/// Call it once, in the sandbox, before taking the copy of the writable data.
pub const CONSTRUCT: &str = "casewright_construct";
/// An array of [`Span`]s that ends with a null address: every variable that a run may change, in no
/// particular order. The bytes between variables may be copied along with them.
pub const WRITABLE: &str = "casewright_writable";

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Span {
    pub address: usize,
    pub size: usize,
}

/// What `__asan_register_globals` is told. The bytes from `size` on are to be poisoned.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AsanGlobal {
    pub address: usize,
    pub size: usize,
    pub size_with_redzone: usize,
    pub unused: [usize; 5],
}

/// `noreturn void (void)`. The place is that of the outermost loop which turned in the last
/// thousand steps or, with none, of a routine.
pub const OUT_OF_FUEL: &str = "casewright_out_of_fuel";

/// `noreturn void (uint32_t kind)`, where `kind` is an index into [`FAULTS`].
pub const FAULT: &str = "casewright_fault";
/// A signed overflow ends the run only in a division, where the hardware gives no result.
pub const FAULTS: [FaultKind; 4] =
    [FaultKind::Abort, FaultKind::IndexOutOfBounds, FaultKind::DivisionByZero, FaultKind::SignedOverflow];

/// `uint64_t (uint32_t point, uint64_t original, uint64_t left, uint64_t right)`, in a mutated
/// program only. Gives the value to go on with. Values are raw bits, extended with zeros.
pub const MUTATE: &str = "casewright_mutate";

/// `void (uint32_t edge)`, at the entry and at each branch outcome of a routine that has path goals.
pub const TURN: &str = "casewright_turn";

/// Volatile accesses of 1, 2, 4 or 8 bytes at these addresses go to the two hooks below, and not to
/// memory. So does any access at a constant address in the range.
pub const REGISTERS: Range<usize> = 0x1000..1 << 32;
/// `uint64_t (uint64_t address, uint32_t size)`. The code drops the bits beyond `size`.
pub const REGISTER_READ: &str = "casewright_register_read";
/// Added to the size of a read that is not volatile.
pub const PLAIN_READ: u32 = 16;
/// `void (uint64_t address, uint32_t size, uint64_t value)`.
pub const REGISTER_WRITE: &str = "casewright_register_write";

/// `void (const VaList *, uint32_t routine)`, called after each `va_start`, with its `RoutineId`.
///
/// The test's own arguments are those of the first list that the called function starts. Copies of
/// a list, and lists that are started again in the same call, have the same `reg_save_area`.
pub const VA_START: &str = "casewright_va_start";
/// `void (const VaList *, uint32_t kind)`, called before each `va_arg`, with a [`VaKind`].
/// [`VaList::taken_since`] says which argument is about to be read.
pub const VA_ARG: &str = "casewright_va_arg";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum VaKind {
    Int,
    Long,
    Pointer,
    Double,
    /// A struct, a `long double` or a 128-bit integer.
    Other,
}

/// The System V `va_list`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct VaList {
    pub gp_offset: u32,
    pub fp_offset: u32,
    pub overflow_arg_area: usize,
    pub reg_save_area: usize,
}

impl VaList {
    /// How many arguments, of any kind, have been read since the list was as `start`.
    pub fn taken_since(&self, start: &Self) -> usize {
        let integers = self.gp_offset.wrapping_sub(start.gp_offset) / 8;
        let doubles = self.fp_offset.wrapping_sub(start.fp_offset) / 16;
        let on_stack = self.overflow_arg_area.wrapping_sub(start.overflow_arg_area) / 8;
        integers as usize + doubles as usize + on_stack
    }
}

/// The library functions whose direct calls are `Match` sites. Their wrappers call [`record_match`].
/// For the last three, a match means that the needle was found.
pub const COMPARISONS: [&str; 10] = [
    "strcmp",
    "strncmp",
    "strcasecmp",
    "strncasecmp",
    "strcoll",
    "memcmp",
    "bcmp",
    "strstr",
    "strcasestr",
    "memmem",
];

/// How far two operands that do not match are from matching: chiefly by the length of what they
/// start with in common, then by the first bytes that differ. A missing byte counts as zero.
pub fn match_distance(left: &[u8], right: &[u8]) -> u64 {
    const LONGEST: usize = 1 << 12;
    let common = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    let at = |bytes: &[u8]| bytes.get(common).copied().unwrap_or(0);
    (LONGEST.saturating_sub(common) as u64) << 8 | u64::from(at(left).abs_diff(at(right)).max(1))
}

/// Records a comparison at `site`, with a `distance` of zero for a match. Says whether its operands
/// are now the ones to keep. The state's own `operands` are the runner's to use.
pub fn record_match(
    control: &mut Control,
    reached: &mut [SiteId],
    state: &mut SiteState,
    site: SiteId,
    distance: u64,
) -> bool {
    let first = state.distance == 0;
    if first {
        reached[control.reached_count as usize] = site;
        control.reached_count += 1;
    }
    control.match_distance = distance;
    let hits = &mut state.hits[usize::from(distance == 0)];
    *hits = hits.wrapping_add(1);
    // From a match, any change leads to the other answer; a miss is still the better guide.
    let nearer = first || (distance != 0 && (state.hits[0] == 1 || distance < state.distance));
    if nearer {
        state.distance = distance.max(1);
    }
    nearer
}
