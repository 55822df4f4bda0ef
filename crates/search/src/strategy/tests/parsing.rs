use crate::{parse_strategy, strategy_names};

#[test]
fn case_and_blanks_change_nothing() {
    assert_eq!(parse_strategy(" Auto: ").unwrap(), "auto");
    assert_eq!(
        parse_strategy("GA: Selection=Roulette, elites=0,").unwrap(),
        "ga:selection=roulette,elites=0"
    );
    strategy_names().for_each(|name| assert_eq!(parse_strategy(name).unwrap(), name));
}

#[test]
fn each_mistake_is_named_with_its_remedy() {
    for (text, remedy) in [
        ("taboo", "`taboo` is not a strategy; did you mean `tabu`?"),
        ("", "The choices are auto, symbolic, random,"),
        ("ga:selectoin=roulette", "is not a parameter of `ga`; did you mean `selection`?"),
        ("ga:selection=roulete", "is not a value of `selection`; did you mean `roulette`?"),
        ("ga:roulette", "`roulette` must be written as KEY=VALUE"),
        ("ga:elites=1,elites=2", "`elites` is set twice"),
        ("ga:population=4,elites=4", "`elites` must be a whole number from 0 to 3, not `4`"),
        ("anneal:cooling=nan", "`cooling` must be a number from 0 to 1, not `nan`"),
        ("random:seed=1", "`random` has no parameters"),
    ] {
        let error = parse_strategy(text).unwrap_err();
        assert!(error.contains(remedy), "{text}: {error}");
    }
}
