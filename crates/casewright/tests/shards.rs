//! `gen --shard` and `merge`.
#![cfg(feature = "gen")]

mod desk;

use desk::{Desk, QUICK, finish};

fn functions(prefix: &str, count: usize) -> String {
    let function = |at| {
        format!(
            "int {prefix}{at}(int n) {{ if (n == {at}) return 1; if (n > 9 && n < 5) return 2; return 0; }}\n"
        )
    };
    (0..count).map(function).collect()
}

fn verdicts(desk: &Desk, folder: &str) -> Vec<String> {
    let verdict = |goal: &serde_json::Value| {
        ["function", "text", "outcome", "status"].map(|key| goal[key].to_string()).concat()
    };
    desk.reported(folder, "goals").iter().map(verdict).collect()
}

#[test]
fn merged_shards_equal_one_run() {
    let small = functions("small", 1) + "int ratio(int a, int b) { return a / b; }\n";
    let desk = Desk::with(&[("a/x.c", &functions("big", 8)), ("b/x.c", &small)]);
    desk.list_project(&["a/x.c", "b/x.c"], "");
    let generate = "gen -p . --evals 20000000 --goal branch";
    desk.exits(0, &format!("{generate} -o whole"));
    (1..=3).for_each(|shard| _ = desk.exits(0, &format!("{generate} --shard {shard}/3 -o shard{shard}")));
    let tests = |folder: &str| desk.reported(folder, "tests").len();
    assert_eq!(tests("shard1") + tests("shard2") + tests("shard3"), tests("whole"));

    // As CI does with artifacts, the shards are moved to another depth.
    desk.shell("mkdir all; mv shard? all; cp -R all/shard2 all/again");
    desk.exits(0, "merge all/shard3 all/again all/shard1 all/shard2 -o merged");
    assert_eq!(verdicts(&desk, "merged"), verdicts(&desk, "whole"));
    assert!(verdicts(&desk, "merged").iter().any(|verdict| verdict.contains("infeasible")));
    assert_eq!((tests("merged"), desk.reported("merged", "findings").len()), (tests("whole"), 1));
    desk.shell("make -C merged test");

    let before = desk.tests("whole/test_x.c");
    desk.exits(0, "merge all/shard1 all/shard2 all/shard3 -o whole");
    assert_eq!(desk.tests("whole/test_x.c"), before);
}

#[test]
fn merge_names_what_is_missing_or_does_not_belong() {
    let desk = Desk::with(&[("a.c", &functions("f", 2))]);
    for (shard, folder) in [("1/2", "one"), ("2/2", "two"), ("2/3", "other")] {
        desk.exits(0, &format!("gen a.c {QUICK} --shard {shard} -o {folder}"));
    }
    let refusal = |folders: &str| desk.exits(2, &format!("merge {folders} -o merged"));
    assert!(refusal("one one lost").contains("shard 2/2 is missing; lost holds no finished shard"));
    assert!(refusal("other").contains("shards 1/3, 3/3 are missing"));
    assert!(refusal("one other").contains("different runs"));
    desk.edit("a.c", "return 2", "return 3");
    assert!(
        refusal("one two").contains("a.c, or a file that it uses, is not what the shards were made from")
    );
    assert!(!desk.path("merged").exists());
    assert!(desk.exits(2, "gen a.c --shard 0/2").contains("I from 1 to N"));
}

#[test]
fn merge_notices_a_changed_database_and_a_shard_that_failed_to_start() {
    let desk = Desk::with(&[("a.c", &functions("f", 1)), ("b.c", &functions("g", 1))]);
    desk.list_project(&["a.c"], "-Iinc");
    let shard = format!("gen -p . {QUICK} --shard 1/1 -o one");
    desk.exits(0, &shard);
    desk.shell("mkdir clone; cp -R a.c compile_commands.json one clone");
    for (files, flags) in [(&["a.c", "b.c"][..], "-Iinc"), (&["a.c"], "-Iinc -DNEW")] {
        desk.list_project(files, flags);
        assert!(
            desk.exits(2, "merge one -o merged").contains("compile_commands.json has other files or flags")
        );
    }
    assert!(!desk.path("merged").exists());
    let (status, shown) = finish(desk.command("merge one").current_dir(desk.path("clone")));
    assert_eq!(status, 0, "{shown}");

    desk.exits(2, &format!("{shard} --hints absent.toml"));
    assert!(desk.exits(2, "merge one -o merged").contains("one holds no finished shard"));
}

/// Runs a job of one task at once, and fails as `sbatch` would.
const SBATCH: &str = r#"#!/bin/sh
while [ "$1" != /dev/stdin ]; do
    case $1 in --output=*) log=${1#*=} ;; --wait) waits=1 ;; esac
    shift
done
shift
SLURM_ARRAY_TASK_ID=1 SLURM_CPUS_PER_TASK=1 sh -c "$(cat)" job "$@" > "$log" 2>&1 || [ -z "$waits" ]
"#;

#[test]
fn the_slurm_script_takes_no_shard_of_an_earlier_run() {
    let desk = Desk::with(&[
        ("a.c", &functions("f", 1)),
        ("slurm.sh", include_str!("../../../examples/cluster/slurm.sh")),
        ("bin/sbatch", SBATCH),
        ("out-shards/1/notes.txt", "mine"),
    ]);
    desk.shell(&format!("chmod +x bin/sbatch; ln -s '{}' bin/", env!("CARGO_BIN_EXE_casewright")));
    let submit = format!("PATH=\"$PWD/bin:$PATH\" sh slurm.sh 1 out a.c {QUICK}");
    assert!(desk.shell(&submit).contains("wrote out/test_a.c"));
    assert!(desk.shell(&format!("! {submit} --no-such-option")).contains("holds no finished shard"));
    assert_eq!(desk.read("out-shards/1/notes.txt"), "mine");
}
