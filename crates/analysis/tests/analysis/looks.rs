//! What makes a figure fit for a paper: its size, words and styles.

use std::collections::BTreeSet;
use std::fs;

use gpusweep_analysis::RunTable;
use serde_json::json;

use crate::drawn::{attribute, figure, groups, labels, svg};
use crate::figures::thresholds;
use crate::fixture::{Out, seeded, table};

const LINE: &str = "kind = 'line'\nx = 'cluster.nodes'\n";

/// Cases `a`, `b` and so on, each slower than the last, on two cluster sizes.
fn cases(count: u8) -> RunTable {
    let mut rows = Vec::new();
    for case in 0..count {
        for nodes in [4, 8] {
            let params = json!({"label": char::from(b'a' + case), "cluster.nodes": nodes});
            rows.extend(seeded(params, &[3.0, 3.5, 4.0].map(|h| 3600.0 * (h + f64::from(case)))));
        }
    }
    table(&["cluster.nodes"], &rows)
}

/// The colour and dashes of each line.
fn line_styles(svg: &str) -> Vec<(&str, Option<&str>)> {
    let lines = groups(svg, "line").into_iter();
    lines
        .map(|line| (attribute(line, "stroke").unwrap(), attribute(line, "stroke-dasharray")))
        .collect()
}

#[test]
fn the_pdf_has_the_width_that_was_asked_for_its_font_and_no_image() {
    for (keys, points) in [
        ("", 240.0),
        ("width = 'two-columns'", 504.0),
        ("width = '3in'\nfont_size = 10", 216.0),
        ("width = '127 mm'", 360.0),
    ] {
        let out = figure(&cases(2), &format!("{LINE}{keys}"));
        let pdf = fs::read(out.path("figures/figure-1.pdf")).unwrap();
        let pdf = String::from_utf8_lossy(&pdf);
        let page = pdf.split_once("/MediaBox [0 0 ").unwrap().1;
        let width: f64 = page.split(' ').next().unwrap().parse().unwrap();
        assert!((width - points).abs() < 0.01, "{keys}: {width}");
        assert!(pdf.contains("/FontFile2") && !pdf.contains("/Subtype /Image"));
    }
}

#[test]
fn a_label_is_as_many_points_high_as_the_font_size() {
    for (keys, points) in [("", 8.0), ("font_size = 10.5", 10.5)] {
        let svg = svg(&cases(2), &format!("{LINE}width = 'column'\n{keys}"));
        let number = |text: &str| text.parse::<f64>().unwrap();
        let view = number(attribute(&svg, "viewBox").unwrap().split(' ').nth(2).unwrap());
        let label = svg.split("<text").find(|text| text.contains(">Nodes<")).unwrap();
        let size = number(attribute(label, "font-size").unwrap()) * 240.0 / view;
        assert!((size - points).abs() < 1e-9, "{size}");
    }
}

#[test]
fn a_pdf_with_many_resources_has_the_same_bytes_every_time() {
    let keys =
        "kind = 'line'\nx = 'antman.util_threshold'\nfacet = 'cluster.nodes'\ny_limits = [0, 150]";
    let pdf = |_| fs::read(figure(&thresholds(), keys).path("figures/figure-1.pdf")).unwrap();
    assert_eq!((0..6).map(pdf).collect::<BTreeSet<_>>().len(), 1);
}

#[test]
fn labels_names_order_and_footer_are_the_figures_own() {
    let keys = "kind = 'bar'\nx = 'cluster.nodes'\nx_label = 'Size'\ny_label = 'Time'\n\
                names = { a = 'Ours', 4 = 'small' }\norder = ['c', 8]\nlegend_title = 'System'\n\
                footer = false\nunit = 'min'\ny_limits = [0, 600]";
    let svg = svg(&cases(3), keys);
    let words = labels(&svg).join(" ");
    assert_eq!(words, "System: c Ours b 8 small 0 100 200 300 400 500 600 Size Time");
}

#[test]
fn the_legend_moves_or_goes() {
    let words = |keys| labels(&svg(&cases(2), &format!("{LINE}footer = false\n{keys}"))).join(" ");
    assert!(words("").starts_with("a b "));
    assert!(words("legend = 'bottom'").ends_with("Nodes Mean JCT (h) a b"));
    assert!(words("legend = 'none'").ends_with("Nodes Mean JCT (h)"));
    assert!(!words("legend = 'none'").contains("a b"));
}

#[test]
fn a_name_for_nothing_and_a_value_beyond_the_limits_are_warned_of() {
    let keys = "names = { fifoo = 'x' }\nunit = 'h'\ny_limits = [0, 4]";
    let warnings = Out::new().write(&cases(2), &format!("[[figure]]\n{LINE}{keys}")).warnings;
    assert_eq!(
        warnings,
        [
            "figure `figure-1`: Beyond the limits of the axes: 2 values.",
            "figure `figure-1`: `names` has `fifoo`, and no run does",
        ]
    );
}

#[test]
fn a_series_keeps_its_style_in_every_figure() {
    // With more cases than colours, no case has a place of its own.
    for count in [3, 12] {
        let filters = ["['a', 'b', 'c']", "['c', 'a']", "['b', 'c']"];
        let spec = filters.map(|labels| format!("[[figure]]\n{LINE}filter.label = {labels}\n"));
        let out = Out::of(&cases(count), &spec.concat());
        let svgs = [1, 2, 3].map(|figure| out.text(&format!("figures/figure-{figure}.svg")));
        let [all, outer, last] = [0, 1, 2].map(|figure| line_styles(&svgs[figure]));
        assert_eq!((outer, last), (vec![all[0], all[2]], vec![all[1], all[2]]));
    }
}

#[test]
fn eight_series_differ_without_their_colours() {
    let lines = svg(&cases(8), LINE);
    let dashes: BTreeSet<_> = line_styles(&lines).into_iter().map(|style| style.1).collect();
    assert_eq!(dashes.len(), 8);

    let equal: Vec<_> =
        (0..8).map(|case| json!({"label": case.to_string(), "mean_jct_s": 1})).collect();
    let bars = svg(&table(&[], &equal), "kind = 'bar'\nx = 'label'\nseries = 'label'");
    let hatching = |bar: &&str| {
        let path = attribute(bar, "d").unwrap_or_default().split([' ', ',', 'M', 'L']);
        path.filter(|word| !word.is_empty()).skip(1).step_by(2).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(groups(&bars, "mark").iter().map(hatching).collect::<BTreeSet<_>>().len(), 8);
}

#[test]
fn a_cdf_under_an_equal_one_is_wider_and_shows_through_its_dashes() {
    let svg = svg(&cases(2), "kind = 'cdf'\nfilter.cluster.nodes = 4");
    let [under, over] = groups(&svg, "line")[..] else { panic!("{svg}") };
    assert_eq!([under, over].map(|line| attribute(line, "stroke-width")), [Some("3"), Some("1.5")]);
    assert!(over.contains("dasharray") && !under.contains("dasharray"));
}

#[test]
fn many_bands_give_way_to_whiskers() {
    let drawn = |count, keys: &str| {
        let svg = svg(&cases(count), &format!("{LINE}{keys}"));
        let has_whisker = |mark: &&&str| mark.contains("stroke-width=\"0.8\"");
        (svg.matches("opacity=").count(), groups(&svg, "mark").iter().filter(has_whisker).count())
    };
    assert_eq!(drawn(3, ""), (3, 0));
    assert_eq!(drawn(5, ""), (0, 10));
    assert_eq!(drawn(5, "intervals = 'band'"), (5, 0));
    assert_eq!(drawn(3, "intervals = 'none'"), (0, 0));
}
