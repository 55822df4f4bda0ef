//! The sandbox of a compiled test program, with room for the sanitizers' and the profiler's runtimes.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use libc::*;
use seccompiler::{BpfProgram, SeccompAction};

use super::{Allowed, enforce, file_rules, lower_limit};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_CPU_SECONDS: u64 = 600;
/// The first version of Landlock that keeps signals inside the sandbox.
const SCOPED_SIGNALS: c_long = 6;

/// Calls that reach nothing outside the process and its children, or that Landlock judges.
#[rustfmt::skip]
const CALLS: &[c_long] = &[
    // Memory.
    SYS_brk, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap, SYS_msync, SYS_mincore, SYS_madvise,
    SYS_memfd_create, SYS_membarrier,
    // Open files.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_close_range, SYS_dup, SYS_dup2, SYS_dup3, SYS_pipe, SYS_pipe2, SYS_poll, SYS_ppoll, SYS_select,
    SYS_pselect6, SYS_fstat, SYS_fstatfs, SYS_getdents, SYS_getdents64, SYS_ftruncate, SYS_fsync,
    SYS_fdatasync, SYS_fadvise64, SYS_flock,
    // Paths.
    SYS_stat, SYS_lstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_access, SYS_faccessat, SYS_faccessat2,
    SYS_readlink, SYS_readlinkat, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_umask, SYS_creat, SYS_mkdir,
    SYS_mkdirat, SYS_rmdir, SYS_unlink, SYS_unlinkat, SYS_rename, SYS_renameat, SYS_renameat2,
    // Processes. LeakSanitizer stops its own threads by ptrace, which Landlock keeps inside.
    SYS_fork, SYS_vfork, SYS_execve, SYS_wait4, SYS_waitid, SYS_exit, SYS_exit_group, SYS_ptrace, SYS_futex,
    SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_arch_prctl, SYS_prctl, SYS_personality,
    SYS_sched_yield, SYS_sched_getaffinity, SYS_getrlimit, SYS_setrlimit, SYS_getrusage,
    // Questions.
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgrp, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_uname, SYS_sysinfo, SYS_getrandom, SYS_getcpu,
    // Its own signals and timers.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_restart_syscall, SYS_pause, SYS_alarm, SYS_setitimer,
    SYS_getitimer, SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres,
    SYS_gettimeofday, SYS_time, SYS_times,
];

/// Makes `command` run in a sandbox. It can read files and start programs, and can write only below
/// the `writable` paths, which must exist. It has no network, cannot signal a process outside the
/// sandbox or leave its process group, and is killed when the thread that started it ends.
pub fn confine(command: &mut Command, writable: &[&Path]) -> Result<()> {
    let files = file_rules(&[writable, &[Path::new("/dev/null")]].concat())?.context(
        "casewright runs tests only in a sandbox, and this system has no Landlock \
         (it takes Linux 5.13 or later, with `landlock` among the kernel's security modules)",
    )?;
    let filter = filter()?;
    let enter = move || {
        lower_limit(RLIMIT_CORE, 0)?;
        lower_limit(RLIMIT_FSIZE, MAX_FILE_BYTES)?;
        lower_limit(RLIMIT_CPU, MAX_CPU_SECONDS)?;
        // SAFETY: sets one attribute of this process.
        unsafe { prctl(PR_SET_PDEATHSIG, SIGKILL) };
        enforce(&files)?;
        seccompiler::apply_filter(&filter).map_err(|_| io::Error::last_os_error())
    };
    // SAFETY: the closure makes system calls only, and allocates nothing.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

fn filter() -> Result<BpfProgram> {
    // SAFETY: with this flag the call only returns Landlock's version.
    let landlock = unsafe { syscall(SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) };
    let signals: &[c_long] =
        if landlock >= SCOPED_SIGNALS { &[SYS_kill, SYS_tkill, SYS_tgkill] } else { &[] };
    let mut allowed = Allowed::these(&[CALLS, signals].concat());
    for (call, flags) in [(SYS_open, 1), (SYS_openat, 2)] {
        // Early versions of Landlock let a file be truncated by opening it for reading.
        allowed.add_if_masked(call, flags, O_TRUNC as u64, 0)?;
        for mode in [O_WRONLY, O_RDWR] {
            allowed.add_if_masked(call, flags, O_ACCMODE as u64, mode as u64)?;
        }
    }
    let namespaces = CLONE_NEWNS
        | CLONE_NEWUSER
        | CLONE_NEWNET
        | CLONE_NEWPID
        | CLONE_NEWIPC
        | CLONE_NEWUTS
        | CLONE_NEWCGROUP;
    allowed.add_if_masked(SYS_clone, 0, namespaces as u64, 0)?;
    allowed.add_if_among(SYS_prlimit64, 0, &[0])?;
    allowed.add_if_among(SYS_ioctl, 1, &[TCGETS, TIOCGWINSZ, FIONREAD, FIOCLEX])?;
    let commands = [F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW];
    allowed.add_if_among(SYS_fcntl, 1, &commands.map(|command| command as u64))?;
    // The C library then falls back from newer calls, such as clone3, to those above.
    allowed.or_else(SeccompAction::Errno(ENOSYS as u32))
}
