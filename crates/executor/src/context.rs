//! Runs code on the test's own stack, and leaves it from any depth.
//!
//! Leaving skips destructors, so what runs there holds nothing that needs one, or accepts a leak.

use std::arch::{asm, naked_asm};

use crate::memory::shadow;
use crate::memory::space::STACK;

/// Room above the first frame, so that a small overrun of the stack hits nothing.
const HEADROOM: usize = 16 << 10;

/// The worker's own stack pointer while a run is under way, and otherwise zero.
static mut HOME: usize = 0;

/// Returns when `body` does, or calls [`leave`]. The stack starts `depth` bytes down.
#[inline(always)]
pub fn enter(body: extern "C" fn(), depth: usize) {
    // SAFETY: the stack is mapped before any run, and runs do not nest.
    unsafe { switch(body, STACK.end - HEADROOM - depth) }
}

pub fn is_entered() -> bool {
    // SAFETY: a worker has one thread.
    unsafe { (&raw const HOME).read_volatile() != 0 }
}

/// Abandons the run.
pub fn leave() -> ! {
    assert!(is_entered(), "no run is under way");
    forget_frames(stack_pointer());
    // SAFETY: `HOME` holds what `switch` saved.
    unsafe { go_home() }
}

/// Clears the poison of the frames above `pointer`, which will not return to do it themselves.
pub fn forget_frames(pointer: usize) {
    if STACK.contains(&pointer) {
        shadow::allow(pointer..STACK.end);
    }
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[unsafe(naked)]
unsafe extern "C" fn switch(body: extern "C" fn(), stack: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rip + {home}], rsp",
        "mov rsp, rsi",
        "call rdi",
        "jmp {go_home}",
        home = sym HOME,
        go_home = sym go_home,
    )
}

#[unsafe(naked)]
unsafe extern "C" fn go_home() -> ! {
    naked_asm!(
        "mov rsp, [rip + {home}]",
        "mov qword ptr [rip + {home}], 0",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
        home = sym HOME,
    )
}

/// Puts the rounding mode, the exception flags and the x87's stack back to how a program starts.
pub fn reset_float_environment() {
    const DEFAULT_MXCSR: u32 = 0x1f80;
    // SAFETY: this is the environment that Rust code assumes.
    unsafe { asm!("fninit", "ldmxcsr [{}]", in(reg) &DEFAULT_MXCSR, options(nostack, readonly)) };
}
