//! Def-use pairs, prime paths and worst cases, held against answers that were worked out on paper.
#![cfg(feature = "gen")]

mod desk;

use desk::Desk;
use serde_json::Value;

fn generated(source: &str, options: &str) -> Desk {
    let desk = Desk::with(&[("a.c", source)]);
    desk.exits(0, &format!("gen a.c -o out {options}"));
    desk.shell("make -s -C out test");
    desk
}

/// Each goal as "line status words", in the report's order.
fn goals(desk: &Desk) -> Vec<String> {
    let row = |goal: &Value| {
        assert_eq!(goal["status"] == "covered", goal["test"] != "", "{goal}");
        let [status, words] = ["status", "description"].map(|field| goal[field].as_str().unwrap());
        format!("{} {status} {}", goal["line"], words.replace('`', ""))
    };
    desk.reported("out", "goals").iter().map(row).collect()
}

fn assert_same_set(mut found: Vec<String>, expected: &str) {
    let mut expected: Vec<&str> = expected.trim().lines().map(str::trim).collect();
    found.sort();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

#[test]
fn all_uses_of_a_branching_function() {
    let source = "int f(int x, int y) {
        int r = 0;
        if (x > 10)
            r = y;
        if (r == 123456)
            return x;
        return r;
    }";
    assert_same_set(
        goals(&generated(source, "--goal all-uses --evals 400000")),
        "3 covered x from line 1 is tested, and x > 10 is true
        3 covered x from line 1 is tested, and x > 10 is false
        4 covered y from line 1 is used
        5 infeasible r from line 2 is tested, and r == 123456 is true
        5 covered r from line 2 is tested, and r == 123456 is false
        5 covered r from line 4 is tested, and r == 123456 is true
        5 covered r from line 4 is tested, and r == 123456 is false
        6 covered x from line 1 is used
        7 covered r from line 2 is used
        7 covered r from line 4 is used",
    );
}

#[test]
fn all_uses_round_a_loop_and_through_a_switch() {
    let source = "int f(unsigned char n) {
        int sum = 1;
        sum = 0;
        while (n)
            sum += 2, n /= 4;
        switch (sum) { case 2: return 7; default: return 0; }
    }";
    assert_same_set(
        // The prover may or may not see through the loop.
        goals(&generated(source, "--goal all-uses --evals 400000"))
            .iter()
            .map(|it| it.replace("open", "infeasible"))
            .collect(),
        "4 covered n from line 1 is tested, and n is true
        4 covered n from line 1 is tested, and n is false
        4 covered n from line 5 is tested, and n is true
        4 covered n from line 5 is tested, and n is false
        5 covered sum from line 3 is used
        5 covered sum from line 5 is used
        5 covered n from line 1 is used
        5 covered n from line 5 is used
        6 infeasible sum from line 3 is tested, and case 2 is taken
        6 covered sum from line 3 is tested, and default is taken
        6 covered sum from line 5 is tested, and case 2 is taken
        6 covered sum from line 5 is tested, and default is taken",
    );
}

#[test]
fn paths_come_most_critical_first_and_contradictions_are_proved() {
    let source = "int f(int x, int y) {
        int r = 0;
        if (x > 10) r += 1;
        if (y == x * 0 + 987654) r += 2;
        return r;
    }
    int g(int x) {
        int r = 0;
        if (x > 10) r += 1;
        if (x < 5) r += 2;
        return r;
    }";
    let all = goals(&generated(source, "--goal path --evals 400000"));
    assert_eq!(all.len(), 8);
    assert_eq!(all[0], "1 covered the entry, then x > 10 is true, then y == x * 0 + 987654 is true");
    assert!(all[..4].iter().all(|goal| goal.starts_with("1 covered")));
    // The weights are 0.8 + 0.8, 0.8 + 0.2 twice, and 0.2 + 0.2.
    assert_eq!(all[4], "7 infeasible the entry, then x > 10 is true, then x < 5 is true");
    assert_eq!(all[7], "7 covered the entry, then x > 10 is false, then x < 5 is false");
}

#[test]
fn a_loop_has_paths_for_no_turn_one_turn_and_more_within_one_call() {
    let source = "int f(unsigned char n) { int turns = 0; while (n) n /= 2, turns++; return turns; }
        int g(unsigned char n) { return n ? 1 + g(n / 2) : 0; }";
    assert_same_set(
        goals(&generated(source, "--goal path --evals 100000")),
        "1 covered the entry, then n is false
        1 covered the entry, then n is true, then n is false
        1 covered n is true, then n is true
        2 covered the entry, then n is true
        2 covered the entry, then n is false",
    );
}

#[test]
fn worst_cases_of_two_sorts_are_quadratic() {
    let source = "#include <stdlib.h>
    void insertion(int *a, int n) {
        for (int i = 1; i < n; i++)
            for (int j = i; j > 0 && a[j - 1] > a[j]; j--) { int t = a[j]; a[j] = a[j - 1]; a[j - 1] = t; }
    }
    static void sort(int *a, int low, int high) {
        if (low >= high) return;
        int middle = (low + high) / 2, pivot = a[middle], end = low;
        a[middle] = a[high];
        for (int i = low; i < high; i++)
            if (a[i] < pivot || (a[i] == pivot && i % 2)) { int t = a[i]; a[i] = a[end]; a[end++] = t; }
        a[high] = a[end], a[end] = pivot;
        sort(a, low, end - 1), sort(a, end + 1, high);
    }
    void quick(int *a, int n) { sort(a, 0, n - 1); }
    void hoard(const char *text) {
        size_t size = 1;
        for (; *text; text++) size += *text == 'x' ? 100 : 1;
        free(malloc(size));
    }";
    let desk = generated(source, "--goal worst-case --evals 500000");
    let all = desk.reported("out", "suites")[0]["worst_cases"].as_array().unwrap().clone();
    let most = |function: &str, measure: &str| {
        let worst = all.iter().find(|it| it["function"] == function && it["measure"] == measure).unwrap();
        assert!(desk.tests("out/test_a.c").contains_key(worst["test"].as_str().unwrap()));
        let last = worst["points"].as_array().unwrap().last().unwrap();
        assert_eq!(last[0], 32);
        (last[1].as_u64().unwrap(), worst["growth"].as_str().unwrap())
    };
    // A step is a call, or an arrival at a loop's condition. Both compare 32 * 31 / 2 = 496 times.
    assert_eq!(most("insertion", "steps"), (1 + 32 + 31 + 496, "about n^1.9"));
    // With the pivot in the middle, no plain order is the worst, so this takes a real search.
    assert!((540..=1 + 63 + 31 + 496).contains(&most("quick", "steps").0));
    assert_eq!(most("hoard", "bytes"), (1 + 32 * 100, "about n^1.0"));
}
