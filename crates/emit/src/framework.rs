//! The test frameworks that a suite can report to.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Framework {
    /// Needs only a C compiler.
    #[default]
    Plain,
    Unity,
    Cmocka,
    Gtest,
}

impl FromStr for Framework {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.to_lowercase().replace("googletest", "gtest");
        let found = Self::NAMES.into_iter().find(|&(known, _)| known == name).map(|(_, framework)| framework);
        found.ok_or_else(|| format!("the frameworks are {}", Self::NAMES.map(|(name, _)| name).join(", ")))
    }
}

/// What a framework adds to a suite's build. In each text, `{name}` stands for the suite's name.
pub struct Adapter {
    /// The file in `support` that has `main`, and its text.
    pub file: (&'static str, &'static str),
    /// For make: the objects, the libraries, and the objects' rules.
    pub objects: &'static str,
    pub libraries: &'static str,
    pub rules: &'static str,
    pub cmake: &'static str,
    /// What comes before a test's name in the argument that runs only that test.
    pub selector: &'static str,
}

const UNITY: Adapter = Adapter {
    file: ("unity_main.c", include_str!("../support/unity_main.c")),
    objects: " build/{name}/unity_main.o build/{name}/unity.o",
    libraries: "",
    rules: "
build/{name}/unity_main.o: support/unity_main.c $(SUPPORT)
\t@mkdir -p $(@D)
\t$(COMPILE_SUPPORT) $(UNITY_FLAGS) -c $< -o $@

build/{name}/unity.o: $(SUPPORT)
\t@mkdir -p $(@D)
\t$(COMPILE_SUPPORT) $(UNITY_FLAGS) -c '$(UNITY_DIR)/unity.c' -o $@
",
    cmake: r#"target_sources(test_{name} PRIVATE "${CASEWRIGHT_DIR}/support/unity_main.c" "${UNITY_DIR}/unity.c")
target_include_directories(test_{name} PRIVATE "${UNITY_DIR}")
target_compile_definitions(test_{name} PRIVATE CW_FRAMEWORK setUp=cw_set_up tearDown=cw_tear_down)
"#,
    selector: "",
};

const CMOCKA: Adapter = Adapter {
    file: ("cmocka_main.c", include_str!("../support/cmocka_main.c")),
    objects: " build/{name}/cmocka_main.o",
    libraries: " -lcmocka",
    rules: r#"
build/{name}/cmocka_main.o: support/cmocka_main.c $(SUPPORT)
	@mkdir -p $(@D)
	$(COMPILE_SUPPORT) '-DCW_SUITE="{name}"' -c $< -o $@
"#,
    cmake: r#"target_sources(test_{name} PRIVATE "${CASEWRIGHT_DIR}/support/cmocka_main.c")
target_compile_definitions(test_{name} PRIVATE CW_FRAMEWORK CW_SUITE="{name}")
target_link_libraries(test_{name} PRIVATE cmocka)
"#,
    selector: "",
};

const GTEST: Adapter = Adapter {
    file: ("gtest_main.cc", include_str!("../support/gtest_main.cc")),
    objects: " build/{name}/gtest_main.o",
    libraries: " -lgtest -lstdc++ -pthread",
    rules: r#"
build/{name}/gtest_main.o: support/gtest_main.cc $(SUPPORT)
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) '-DCW_SUITE="{name}"' -c $< -o $@
"#,
    cmake: r#"enable_language(CXX)
if(NOT TARGET GTest::gtest)
  find_package(GTest REQUIRED)
endif()
target_sources(test_{name} PRIVATE "${CASEWRIGHT_DIR}/support/gtest_main.cc")
target_compile_definitions(test_{name} PRIVATE CW_FRAMEWORK CW_SUITE="{name}")
target_link_libraries(test_{name} PRIVATE GTest::gtest)
"#,
    selector: "--gtest_filter=*.",
};

impl Framework {
    pub const NAMES: [(&str, Self); 4] =
        [("plain", Self::Plain), ("unity", Self::Unity), ("cmocka", Self::Cmocka), ("gtest", Self::Gtest)];

    pub(crate) fn adapter(self) -> Option<Adapter> {
        match self {
            Self::Plain => None,
            Self::Unity => Some(UNITY),
            Self::Cmocka => Some(CMOCKA),
            Self::Gtest => Some(GTEST),
        }
    }

    /// One of the adapter's texts for this suite; empty for plain C.
    pub(crate) fn text(self, name: &str, part: fn(Adapter) -> &'static str) -> String {
        self.adapter().map_or("", part).replace("{name}", name)
    }
}
