//! Users' text stays text.

use gpusweep_analysis::{Format, Query};
use serde_json::json;

use crate::fixture::{Out, table};

fn exported(label: &str, format: Format) -> String {
    let rows =
        [json!({"label": label, "mean_jct_s": -1.5}), json!({"label": "z", "mean_jct_s": 2})];
    Out::of(&table(&[], &rows), "").results().summary(&Query::default()).unwrap().render(format)
}

#[test]
fn csv_has_no_formulas_but_keeps_negative_numbers() {
    assert_eq!(
        exported("=1+1,\"x\"", Format::Csv),
        "label,n,mean_jct_s_mean,mean_jct_s_ci_low,mean_jct_s_ci_high\n\"'=1+1,\"\"x\"\"\",1,-1.5,,\nz,1,2,,\n"
    );
    for label in ["+1", "-A1", "@SUM(A1)", " =1", "\tx"] {
        assert!(exported(label, Format::Csv).contains(&format!("\n'{label},")), "{label}");
    }
}

#[test]
fn markdown_has_no_markup() {
    let expected = r"| label | n | mean_jct_s |
| --- | ---: | ---: |
| a\|b &lt;i> \[x\](y) \*z\* \_w\_ &amp;c d | 1 | -1.500 |
| z | 1 | 2.000 |
";
    assert_eq!(exported("a|b <i> [x](y) *z* _w_ &c\nd", Format::Markdown), expected);
}

#[test]
fn latex_has_no_commands() {
    let expected = r"{[}1] \textbackslash{}input\{x\} 5\% \& \$\#\textasciicircum{}\textasciitilde{} & \textbf{$-$1.50} \\";
    let table = exported(r"[1] \input{x} 5% & $#^~", Format::Latex);
    assert!(table.lines().any(|line| line == expected), "{table}");
}

#[test]
fn the_terminal_gets_no_control_characters() {
    assert!(exported("a\u{1b}[2Jb", Format::Text).contains("a [2Jb"));
}

#[test]
fn svg_text_and_file_names_are_literal() {
    let rows = [json!({"label": "<b>$5_a$\u{1}", "mean_jct_s": 1})];
    let spec = r"figure = [{ kind = 'bar', x = 'label', name = '../up/Fig. 9', title = 'a & \$b $\alpha$' }]";
    let svg = Out::of(&table(&[], &rows), spec).text("figures/up-Fig-9.svg");
    assert!(svg.contains(">&lt;b&gt;$5_a$ <"), "{svg}");
    assert!(svg.contains(r">a &amp; \$b $\alpha$<"), "{svg}");
}
