//! Leaving: `exit`, `abort`, assertions and `longjmp`.

use std::arch::naked_asm;

use casewright_model::FaultKind;

use super::{nothing, read_word, readable, writable};
use crate::memory::space::STACK;
use crate::{context, ending};

/// Our own `jmp_buf`: six registers, the stack pointer and the return address.
const SAVED_BYTES: usize = 64;

pub fn find(name: &str) -> Option<usize> {
    symbols! { name;
        "exit" | "_exit" | "_Exit" | "quick_exit" => exit,
        "abort" => abort,
        "__assert_fail" | "__assert" | "__assert_perror_fail" => assertion_failed,
        "__stack_chk_fail" | "__chk_fail" => overflow_detected,
        "atexit" | "at_quick_exit" | "__cxa_atexit" => nothing,
        "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" => setjmp,
        "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk" => longjmp,
    }
}

extern "C" fn exit(status: i32) -> ! {
    ending::exit(status)
}

extern "C" fn abort() -> ! {
    ending::fault(FaultKind::Abort)
}

extern "C" fn assertion_failed() -> ! {
    ending::fault(FaultKind::FailedAssertion)
}

extern "C" fn overflow_detected() -> ! {
    ending::fault(FaultKind::OutOfBoundsWrite)
}

/// The real one saves the signal mask by a system call, and scrambles what it saves by a random key.
#[unsafe(naked)]
unsafe extern "C" fn setjmp(buffer: usize) -> i32 {
    extern "C" fn check(buffer: usize) {
        writable(buffer, SAVED_BYTES);
    }
    naked_asm!(
        "push rdi; call {check}; pop rdi",
        "mov [rdi], rbx; mov [rdi + 8], rbp; mov [rdi + 16], r12",
        "mov [rdi + 24], r13; mov [rdi + 32], r14; mov [rdi + 40], r15",
        "lea rax, [rsp + 8]; mov [rdi + 48], rax",
        "mov rax, [rsp]; mov [rdi + 56], rax",
        "xor eax, eax; ret",
        check = sym check,
    )
}

extern "C" fn longjmp(buffer: usize, value: i32) -> ! {
    readable(buffer, SAVED_BYTES);
    let here = context::stack_pointer();
    // No caller would start a call that may jump without having set a place to land.
    if !(here..STACK.end).contains(&read_word(buffer + 48)) {
        ending::invalid();
    }
    context::forget_frames(here);
    // SAFETY: the frame that set the buffer is still on the stack, as far as can be told.
    unsafe { jump(buffer, if value == 0 { 1 } else { value }) }
}

#[unsafe(naked)]
unsafe extern "C" fn jump(buffer: usize, value: i32) -> ! {
    naked_asm!(
        "mov rbx, [rdi]; mov rbp, [rdi + 8]; mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]; mov r14, [rdi + 32]; mov r15, [rdi + 40]",
        "mov rsp, [rdi + 48]; mov eax, esi; jmp [rdi + 56]",
    )
}
