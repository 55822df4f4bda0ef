//! What code under test may ask of the kernel, in a worker and in a replayed program.

mod replay;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use anyhow::{Context, Result};
use landlock::{ABI, Access, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    TargetArch,
};

pub use replay::confine;

/// What a worker may map beyond what it starts with: the search's own memory and the tests' heap.
const WORKER_MEMORY_BYTES: u64 = 6 << 30;
const LANDLOCK: ABI = ABI::V6;

/// Enough to allocate, tell the time, talk to the parent and return from a signal.
const WORKER_CALLS: [i64; 20] = [
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_clock_gettime,
    libc::SYS_gettimeofday,
    libc::SYS_getrandom,
    libc::SYS_getppid,
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_recvfrom,
    libc::SYS_sendto,
    libc::SYS_poll,
    libc::SYS_ppoll,
    libc::SYS_restart_syscall,
    libc::SYS_rt_sigreturn,
    libc::SYS_sched_yield,
    libc::SYS_exit,
    libc::SYS_exit_group,
];

/// A worker's sandbox, made ready before the fork.
pub(crate) struct ForWorker {
    files: Option<OwnedFd>,
    filter: BpfProgram,
    memory: u64,
}

impl ForWorker {
    pub fn new() -> Result<Self> {
        let mut allowed = Allowed::these(&WORKER_CALLS);
        allowed.add_if_among(
            libc::SYS_madvise,
            2,
            &[libc::MADV_DONTNEED as u64, libc::MADV_HUGEPAGE as u64],
        )?;
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
        let pages = sizes.split(' ').next().and_then(|pages| pages.parse::<u64>().ok()).unwrap_or(1 << 21);
        Ok(Self {
            files: file_rules(&[])?,
            filter: allowed.or_else(SeccompAction::Trap)?,
            memory: pages * 4096 + WORKER_MEMORY_BYTES,
        })
    }

    /// A second fence, where the kernel has Landlock: the filter alone allows no file to be opened.
    pub fn restrict_files(&self) -> Result<()> {
        self.files.as_ref().map_or(Ok(()), enforce).context("Landlock could not be turned on")
    }

    /// From here on, any other system call raises SIGSYS.
    pub fn enter(&self) -> Result<()> {
        lower_limit(libc::RLIMIT_AS, self.memory)?;
        lower_limit(libc::RLIMIT_CORE, 0)?;
        seccompiler::apply_filter(&self.filter).context(
            "casewright runs code only in a sandbox, and this system does not let it install a seccomp filter",
        )
    }
}

/// An allow-list of system calls.
struct Allowed(BTreeMap<i64, Vec<SeccompRule>>);

impl Allowed {
    fn these(calls: &[i64]) -> Self {
        Self(calls.iter().map(|&call| (call, Vec::new())).collect())
    }

    fn add_if_among(&mut self, call: i64, argument: u8, values: &[u64]) -> Result<()> {
        values.iter().try_for_each(|&value| self.add_if_masked(call, argument, u32::MAX.into(), value))
    }

    fn add_if_masked(&mut self, call: i64, argument: u8, mask: u64, value: u64) -> Result<()> {
        let condition =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(mask), value)?;
        self.0.entry(call).or_default().push(SeccompRule::new(vec![condition])?);
        Ok(())
    }

    fn or_else(self, refusal: SeccompAction) -> Result<BpfProgram> {
        Ok(SeccompFilter::new(self.0, refusal, SeccompAction::Allow, TargetArch::x86_64)?.try_into()?)
    }
}

/// Landlock rules that forbid writing anywhere else, and signalling outsiders; none without Landlock.
fn file_rules(writable: &[&Path]) -> Result<Option<OwnedFd>> {
    let writing = AccessFs::from_write(LANDLOCK);
    let devices = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev;
    let mut rules = Ruleset::default().handle_access(writing)?.scope(Scope::from_all(LANDLOCK))?.create()?;
    for path in writable {
        let access = if path.is_dir() { writing } else { writing & AccessFs::from_file(LANDLOCK) };
        rules = rules.add_rule(PathBeneath::new(PathFd::new(path)?, access & !devices))?;
    }
    Ok(rules.into())
}

/// Allocates nothing, so it may run between `fork` and `exec`.
fn enforce(rules: &OwnedFd) -> io::Result<()> {
    // SAFETY: neither call touches this process's memory.
    let done = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
            && libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) == 0
    };
    if done { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn lower_limit(resource: libc::__rlimit_resource_t, most: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls are given a valid `rlimit`.
    let done = unsafe {
        libc::getrlimit(resource, &mut limit) == 0 && {
            limit = libc::rlimit { rlim_cur: limit.rlim_cur.min(most), rlim_max: limit.rlim_max.min(most) };
            libc::setrlimit(resource, &limit) == 0
        }
    };
    if done { Ok(()) } else { Err(io::Error::last_os_error()) }
}
