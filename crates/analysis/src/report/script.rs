//! The page's script as one module. A bundler would need more than cargo to build the program.

/// They share one scope, so their top-level names must differ. `main.js` starts the page, so it is last.
const MODULES: [&str; 21] = [
    include_str!("page/sweep.js"),
    include_str!("page/student.js"),
    include_str!("page/stats.js"),
    include_str!("page/groups.js"),
    include_str!("page/pairing.js"),
    include_str!("page/compare.js"),
    include_str!("page/baseline.js"),
    include_str!("page/terms.js"),
    include_str!("page/filter.js"),
    include_str!("page/words.js"),
    include_str!("page/sheet.js"),
    include_str!("page/formats.js"),
    include_str!("page/summary.js"),
    include_str!("page/runs.js"),
    include_str!("page/dom.js"),
    include_str!("page/view.js"),
    include_str!("page/table.js"),
    include_str!("page/print.js"),
    include_str!("page/dialog.js"),
    include_str!("page/figures.js"),
    include_str!("page/main.js"),
];

/// The modules without their `import` statements.
pub fn joined() -> String {
    let mut script = String::new();
    let mut is_import = false;
    for line in MODULES.iter().flat_map(|module| module.lines()) {
        is_import |= line.starts_with("import ");
        if is_import {
            is_import = !line.ends_with(';');
        } else {
            script.push_str(line);
            script.push('\n');
        }
    }
    script
}
