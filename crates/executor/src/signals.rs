//! Turns crashes, refused system calls and hangs into endings.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::Relaxed};

use anyhow::{Result, ensure};
use casewright_model::FaultKind;
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};

use crate::memory::shadow;
use crate::memory::space::{self, STACK, control};
use crate::world::world;
use crate::{context, ending};

/// A worker that crashes outside any run exits with this plus the signal's number.
pub const FATAL: i32 = 128;
const SIGNAL_STACK_BYTES: usize = 256 << 10;
/// The watchdog counts CPU time, so a busy machine does not set it off.
const TICK_MICROSECONDS: i64 = 100_000;
const TICKS_OF_A_HANG: u32 = 4;

static PARENT: AtomicI32 = AtomicI32::new(0);

pub fn install() -> Result<()> {
    let stack = vec![0u8; SIGNAL_STACK_BYTES].leak();
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    let tick = libc::timeval { tv_sec: 0, tv_usec: TICK_MICROSECONDS };
    let timer = libc::itimerval { it_interval: tick, it_value: tick };
    // SAFETY: every pointer is to a valid structure, and the stack is never freed.
    let done = unsafe {
        PARENT.store(libc::getppid(), Relaxed);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        // A handler that never returns must leave no signal blocked.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::sigaltstack(&stack, std::ptr::null_mut()) == 0
            && libc::sigprocmask(libc::SIG_SETMASK, &action.sa_mask, std::ptr::null_mut()) == 0
            && [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPROF]
                .iter()
                .all(|&signal| libc::sigaction(signal, &action, std::ptr::null_mut()) == 0)
            && libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, 0usize) == 0
    };
    ensure!(done, "the worker could not catch signals: {}", std::io::Error::last_os_error());
    Ok(())
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, state: *mut c_void) {
    // SAFETY: the kernel passes both structures.
    let (address, code, registers) = unsafe {
        (
            (*info).si_addr() as usize,
            (*info).si_code,
            &mut (*state.cast::<libc::ucontext_t>()).uc_mcontext.gregs,
        )
    };
    if (signal == SIGPROF && !is_hung()) || (signal == SIGSEGV && world().loaded.globals.note_write(address))
    {
        return;
    }
    if !context::is_entered() {
        let gives_up =
            [libc::SYS_tgkill, libc::SYS_rt_sigprocmask].contains(&registers[libc::REG_RAX as usize]);
        if signal == SIGSYS && !gives_up {
            registers[libc::REG_RAX as usize] = (-libc::ENOSYS).into();
            return;
        }
        // SAFETY: ends the process.
        unsafe { libc::_exit(FATAL + if signal == SIGSYS { SIGABRT } else { signal }) }
    }
    let pointer = registers[libc::REG_RSP as usize] as usize;
    // A function may keep variables in the 128 bytes below the pointer.
    context::forget_frames(if STACK.contains(&pointer) {
        (pointer - 128).max(STACK.start)
    } else {
        STACK.start
    });
    match signal {
        SIGPROF => ending::out_of_fuel(),
        SIGSYS => ending::invalid(),
        SIGFPE => ending::fault(FaultKind::DivisionByZero),
        SIGILL | SIGTRAP | SIGABRT => ending::fault(FaultKind::Abort),
        _ if !(STACK.start + 256..STACK.end).contains(&pointer) => ending::fault(FaultKind::StackOverflow),
        // The processor names no address if it is not canonical, or if the instruction is forbidden.
        _ if code == libc::SI_KERNEL && is_privileged(registers[libc::REG_RIP as usize] as usize) => {
            ending::invalid()
        }
        _ if code == libc::SI_KERNEL => ending::wild_access(usize::MAX),
        _ => ending::wild_access(shadow::owner(address).unwrap_or(address)),
    }
}

/// Whether the instruction is one that firmware may use and a process may not: `cli`, `sti`, `hlt`,
/// `in` or `out`.
fn is_privileged(instruction: usize) -> bool {
    // SAFETY: the address is within the image.
    world().loaded.range.contains(&instruction)
        && matches!(unsafe { space::read::<u8>(instruction) }, 0xfa | 0xfb | 0xf4 | 0xe4..=0xe7 | 0xec..=0xef)
}

/// Whether one run has spent several ticks without burning fuel. Also ends an orphaned worker; one
/// that is waiting instead of working finds its socket closed.
fn is_hung() -> bool {
    static RUN: AtomicU64 = AtomicU64::new(0);
    static FUEL: AtomicI64 = AtomicI64::new(0);
    static TICKS: AtomicU32 = AtomicU32::new(0);
    // SAFETY: neither call touches memory.
    unsafe {
        if libc::getppid() != PARENT.load(Relaxed) {
            libc::_exit(0);
        }
    }
    let (run, fuel) = (world().run, control().fuel);
    let moved = (RUN.swap(run, Relaxed), FUEL.swap(fuel, Relaxed)) != (run, fuel);
    let ticks = if moved || !context::is_entered() { 0 } else { TICKS.load(Relaxed) + 1 };
    TICKS.store(ticks, Relaxed);
    ticks >= TICKS_OF_A_HANG
}
