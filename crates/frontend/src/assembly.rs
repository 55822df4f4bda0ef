//! Lets the host's assembler read the few instructions that firmware writes inline.

/// For sleeping, barriers, interrupt masks and debugging, on Arm, RISC-V and AVR.
const IDLE: &str = "wfi wfe sev yield isb dsb dmb cpsid cpsie bkpt svc msr \
    fence fence.i ebreak ecall csrw csrs csrc csrwi csrsi csrci sei wdr sleep";
/// These read a special register into their first operand.
const READING: &str = "mrs csrr csrrs csrrc csrrw csrrsi csrrci";

/// C that defines each as an assembler macro, which does nothing or gives zero.
pub fn stand_ins() -> String {
    let define = |names: &str, rest: &str| {
        let list = names.split_whitespace().collect::<Vec<_>>().join(",");
        format!("__asm__(\".irp name,{list}\\n\"\n    \".macro \\\\name {rest}\\n.endm\\n.endr\");\n")
    };
    let both = |case: fn(&str) -> String| {
        define(&case(IDLE), "operands:vararg") + &define(&case(READING), r"to, rest:vararg\nxor \\to, \\to")
    };
    // The GNU assembler ignores the case of a macro's name, and clang's does not.
    format!(
        "/* Other processors' instructions do nothing here, and their special registers read as zero. */\n\
         {}#ifdef __clang__\n{}#endif\n",
        both(str::to_lowercase),
        both(str::to_uppercase)
    )
}
