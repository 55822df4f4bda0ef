//! Each framework's runner, built against the real framework.

use std::process::Command;

use casewright_emit::Framework;

use crate::SIGN;
use crate::pipeline::{Project, Run, STRICT_GCC, cache, run};

/// The suite passes, and once the code changes it fails in the framework's own words.
fn reports_to(framework: Framework, variable: &str, passing: &str, failing: &str) {
    let source = format!("{SIGN}int setUp(const char *name) {{ return *name ? 1 : 0; }}\n");
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\ninclude(out/casewright.cmake)\n";
    let project = Project::new(&[("sign.c", &source), ("CMakeLists.txt", lists)]);
    project.try_write(&mut project.search(&Run { files: &["sign.c"], ..Run::default() }), framework).unwrap();
    let output = project.passes(&[STRICT_GCC, variable]);
    assert!(output.contains(passing), "{output}");

    project.edit("sign.c", "return -1", "return -2");
    let (passed, output) = project.make(&["test", variable]);
    assert!(!passed && output.contains(failing) && output.contains("sign(-1) is -2, not -1"), "{output}");

    let in_project =
        |words: &[&str]| run(Command::new(words[0]).args(&words[1..]).current_dir(project.path("")));
    for step in [["cmake", "-Bbuild", &format!("-D{variable}")], ["cmake", "--build", "build"]] {
        let (passed, output) = in_project(&step);
        assert!(passed, "{output}");
    }
    let (_, output) = in_project(&["ctest", "--test-dir", "build"]);
    assert!(output.contains("1 tests failed out of 4"), "{output}");
}

#[test]
fn cmocka() {
    reports_to(Framework::Cmocka, "UNUSED=1", "[  PASSED  ] 4 test(s)", "[  FAILED  ] sign_when_x_below_0");
}

#[test]
fn gtest() {
    reports_to(Framework::Gtest, "UNUSED=1", "[  PASSED  ] 4 tests", "[  FAILED  ] sign.sign_when_x_below_0");
}

/// Debian has no package of Unity, but cJSON's source package carries a copy.
#[test]
fn unity() {
    const FETCH: &str = r#"
        set -e
        mkdir -p lists/partial
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' | sort -u > sources.list
        set -- -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=- \
            -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD"
        apt-get "$@" update
        apt-get "$@" source --download-only cjson
        tar xf cjson_*.orig.tar.* --strip-components=4 --wildcards '*/tests/unity/src/*'
        sed -i '/unity_config.h/{/examples/d}' unity_internals.h # cJSON's own addition
        rm -rf lists ./*.bin"#;
    let folder = cache().join("unity");
    if !folder.join("unity.c").exists() {
        std::fs::create_dir_all(&folder).unwrap();
        let (fetched, output) = run(Command::new("sh").args(["-c", FETCH]).current_dir(&folder));
        assert!(fetched, "Unity could not be fetched: {output}");
    }
    let variable = format!("UNITY_DIR={}", folder.display());
    reports_to(Framework::Unity, &variable, "4 Tests 0 Failures", "sign_when_x_below_0:FAIL");
}
