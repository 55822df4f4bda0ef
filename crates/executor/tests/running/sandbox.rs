//! The worker's life, and what sandboxed code cannot do. Every target here is the test's own.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use casewright_executor::{Heard, confine, next_message};
use casewright_model::Ending;

use crate::bench::{Subject, bytes};

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_worker_cannot_touch_a_file() {
    let code = r#"
        long raw_unlink(const char *path) {
            long result;
            if (strlen(path) > 0) __asm__ volatile("syscall" : "=a"(result) : "0"(87L), "D"(path) : "rcx", "r11", "memory");
            return 0;
        }
    "#;
    let file = tempfile::NamedTempFile::new().unwrap();
    Subject::new(code).ask(|bench| {
        assert_eq!(bench.run("raw_unlink", &[bytes(file.path().to_str().unwrap())]), Ending::Invalid);
        assert!(std::fs::remove_file(file.path()).is_err());
    });
    assert!(file.path().exists());
}

#[test]
fn messages_cross_both_ways_and_a_death_is_reported_once() {
    let subject = Subject::new("int f(void) { return 1; }");
    let large = vec![7u8; 4 << 20];
    let echo = subject.spawn(|_, link| {
        link.send(&large).unwrap();
        let length = link.recv::<Vec<u8>>().unwrap().len();
        panic!("got {length} bytes");
    });
    let idle = subject.spawn(|_, link| link.recv().unwrap());
    let mut workers = [idle.unwrap(), echo.unwrap()];
    // Both ends send more than a socket holds before either receives.
    workers[1].send(&large).unwrap();
    assert!(
        matches!(next_message::<Vec<u8>>(&mut workers, PATIENCE), Heard::Message(1, got) if got == large)
    );
    let death = next_message::<()>(&mut workers, PATIENCE);
    assert!(matches!(&death, Heard::Died(1, reason) if reason.contains("got 4194304 bytes")), "{death:?}");
    assert!(matches!(next_message::<()>(&mut workers, Duration::ZERO), Heard::Nothing));
    assert!(workers[0].is_alive() && !workers[1].is_alive());
}

fn succeeds_confined(script: &str, folder: &Path) -> bool {
    let mut command = Command::new("bash");
    confine(command.args(["-c", script]).current_dir(folder), &[folder]).unwrap();
    command.output().unwrap().status.success()
}

#[test]
fn a_confined_program_stays_in_its_folder() {
    let (inside, outside) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&outside, "kept").unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut bystander = Command::new("sleep").arg("60").spawn().unwrap();
    let (path, port) = (outside.path().display(), server.local_addr().unwrap().port());
    assert!(succeeds_confined(
        &format!("mkdir sub && cat {path} > sub/copy && echo > /dev/null"),
        inside.path()
    ));
    let attempts = [
        format!("echo > {path}"),
        format!("rm {path}"),
        format!("mv {path} here"),
        format!("chmod 0 {path}"),
        format!("echo > /dev/tcp/127.0.0.1/{port}"),
        format!("kill {}", bystander.id()),
    ];
    let escapes: Vec<_> = attempts.iter().filter(|script| succeeds_confined(script, inside.path())).collect();
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert!(escapes.is_empty(), "{escapes:?}");
    assert_eq!(std::fs::read_to_string(&outside).unwrap(), "kept");
}

#[test]
fn the_sanitizers_and_the_profiler_work_when_confined() {
    let folder = tempfile::tempdir().unwrap();
    let code = "#include <stdlib.h>\nint main(int n, char **v) { while (--n) v[0] = malloc(9), v[0] = 0; }";
    std::fs::write(folder.path().join("main.c"), code).unwrap();
    let mut clang = Command::new(casewright_toolchain::llvm_tool("clang").unwrap());
    clang.args(["-fsanitize=address,undefined", "-fprofile-instr-generate", "main.c"]).current_dir(&folder);
    assert!(clang.status().unwrap().success());
    assert!(succeeds_confined("LLVM_PROFILE_FILE=%m.profraw ./a.out && test -s *.profraw", folder.path()));
    assert!(succeeds_confined("./a.out 1 2 3 2>&1 | grep -q 'Direct leak'", folder.path()));
}
