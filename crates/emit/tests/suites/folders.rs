//! What happens to a folder that holds other suites, and the user's own files.

use std::fs;
use std::process::Command;

use casewright_emit::{Framework, Options, check_folder};

use crate::SIGN;
use crate::pipeline::{Project, Run, run};

#[test]
fn files_of_one_name_are_told_apart_by_their_folders() {
    let project = Project::new(&[("a/util.c", SIGN), ("b/util.c", SIGN)]);
    let name = |file| project.write(&mut project.search(&Run { files: &[file], ..Run::default() })).name;
    assert_eq!(
        ["a/util.c", "b/util.c", "b/util.c", "a/util.c"].map(name),
        ["util", "b_util", "b_util", "util"]
    );
    assert_eq!(project.passes(&[]).matches("2 passed").count(), 2);
}

#[test]
fn an_edited_file_stops_the_whole_write() {
    let project = Project::new(&[("sign.c", SIGN)]);
    let mut found = project.search(&Run { files: &["sign.c"], ..Run::default() });
    project.write(&mut found);
    project.edit("out/suites/sign.mk", "-lm", "-lm -lmine");
    let before = project.read("out/test_sign.c");

    let options = Options { folder: project.path("out"), framework: Framework::Plain };
    assert!(check_folder(&found.unit, &options).unwrap_err().to_string().contains("was edited"));
    found.suite.cases.pop();
    assert!(project.try_write(&mut found, Framework::Plain).is_err());
    assert_eq!(project.read("out/test_sign.c"), before);
}

/// A suite with this text in a path and in a flag, in a tree that was then renamed `moved`.
fn moved_with(odd: &str) -> Project {
    let (code, other) = ("tree/it's $HOME #1/a b.c", &*format!("tree/it's $HOME #1/{odd}.c"));
    let project = Project::new(&[
        (
            code,
            "#include <size.h>\nint other(void);\nint is_long(int x) { return x > SIZE + other() ? 1 : 0; }\n",
        ),
        (other, "int other(void) { return 1; }\n"),
        ("tree/my headers/size.h", "#define SIZE (int)sizeof TEXT\n"),
        (
            "tree/CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\ninclude(out/casewright.cmake)\n",
        ),
    ]);
    let flags = ["-Itree/my headers", &format!(r#"-DTEXT="a 'b' {odd} `d` \\ ${{e}}""#)];
    let mut found = project.search(&Run { files: &[code, other], flags: &flags, ..Run::default() });
    let options = Options { folder: project.path("tree/out"), framework: Framework::Plain };
    casewright_emit::write(&found.unit, &found.program, &mut found.suite, &options).unwrap();
    fs::rename(project.path("tree"), project.path("moved")).unwrap();
    project
}

#[test]
fn a_make_variable_stays_text_for_make_and_is_refused_by_cmake() {
    let project = moved_with("$(other)");
    let (passed, output) =
        run(Command::new("make").args(["-C", "out", "test"]).current_dir(project.path("moved")));
    assert!(passed, "{output}");
    let (passed, output) = run(Command::new("cmake").arg("-Bbuild").current_dir(project.path("moved")));
    assert!(!passed && output.contains("dollar sign"), "{output}");
}

#[test]
fn odd_paths_and_flags_stay_text_for_make_and_cmake_and_the_folder_can_move() {
    let project = moved_with("$other");
    let make = ["make", "-C", "out", "test"];
    let steps = [
        &make[..],
        &make,
        &["cmake", "-B", "build"],
        &["cmake", "--build", "build"],
        &["ctest", "--test-dir", "build", "--no-tests=error"],
    ];
    for step in steps {
        let (passed, output) = run(Command::new(step[0]).args(&step[1..]).current_dir(project.path("moved")));
        assert!(passed, "{step:?}: {output}");
    }
}
