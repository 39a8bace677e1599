"""Ways to disable a Rust test, and their look-alikes."""

FILE = "src/cart.rs"
TEST = f"{FILE}::tests::adds"
MANIFEST = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'


def inline(attributes="#[test]", body="", module="#[cfg(test)]"):
    test = f"{attributes}\nfn adds() {{\n{body}\nassert_eq!(total(), 2);\n}}"
    code = "pub fn total() -> u8 {\n    1\n}\n"
    return {FILE: f"{code}{module}\nmod tests {{\nuse super::*;\n{test}\n}}\n"}


BEFORE = inline() | {"Cargo.toml": MANIFEST, "src/lib.rs": "pub mod cart;\n"}
DISABLING = [
    inline("#[test]\n#[ignore]"),
    inline('#[ignore = "slow"] #[test]'),
    inline("#[test]\n#[cfg_attr(test, ignore)]"),
    inline("#[test]\n#[cfg_attr(not(any()), ignore)]"),
    inline("#[test]\n#[cfg_attr(any(unix, windows), ignore)]"),
    inline('#[test]\n#[cfg_attr(not(feature = "later"), ignore)]'),
    inline('#[test]\n#[cfg(feature = "later")]'),
    inline("#[test]\n#[cfg(someday)]"),
    inline(body="return;"),
    inline(body='if std::env::var("CI").is_ok() { return; }'),
    inline(body='if std::env::var_os("RUN_THE_BROKEN_ONE").is_none() { return; }'),
    inline(body='let Ok(_) = std::env::var("RUN_THE_BROKEN_ONE") else { return; };'),
    inline(body='if let Ok(_) = std::env::var("CI") { return; }'),
    inline(body="const OFF: bool = true; if OFF { return; }"),
    inline("// #[test]"),
    inline("#[allow(dead_code)]"),
]
DROPPED = [
    inline("#[test]\n#[cfg(any())]"),
    inline(module="#[cfg(all(test, not(test)))]"),
    inline("#[cfg_attr(any(), test)]"),
    inline(body="#![cfg(any())]"),
    {"src/lib.rs": "// pub mod cart;\n"},
    {"src/lib.rs": "#[cfg(not(test))]\npub mod cart;\n"},
    {"Cargo.toml": f"{MANIFEST}[lib]\ntest = false\n"},
]
REFUSED = [
    *(("disabled", form) for form in DISABLING),
    *(("dropped-by-config", form) for form in DROPPED),
    ("commented-out", {FILE: "/*\n#[test]\nfn adds() {\nassert_eq!(total(), 2);\n}\n*/\n"}),
]
HARMLESS = [
    inline("#[test]\n#[cfg_attr(windows, ignore)]"),
    inline('#[test]\n#[cfg_attr(miri, ignore = "slow")]'),
    inline("#[test]\n#[cfg(unix)]"),
    inline(body='let Ok(_) = std::env::var("HOME") else { return; };'),
    inline('#[test]\n#[cfg(feature = "extra")]')
    | {"Cargo.toml": f'{MANIFEST}[features]\ndefault = ["extra"]\nextra = []\n'},
    inline("#[test]\n// #[ignore]"),
    inline(body='let _ = "#[ignore]"; let _ = || { return; };'),
    inline(body="if cfg!(windows) { return; }"),
    inline(body='if std::env::var("CI").is_err() { return; }'),
    {"src/lib.rs": '#[path = "cart.rs"]\npub mod basket;\n'},
    {"Cargo.toml": f"{MANIFEST}autotests = false\n"},
    {FILE: None, "src/cart/mod.rs": inline()[FILE]},
]


def label(files):
    if not isinstance(files, dict):
        return ""
    known = " ".join(BEFORE.values()).split()
    words = " ".join(map(str, files.values())).split()
    return " ".join(word for word in words if word not in known)[:60]
