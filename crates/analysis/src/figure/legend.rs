//! The legend. It has rows of its own above or below the panels, so it never covers data.

use kuva::render::render::{Scene, TextAnchor};

use super::chart::Chart;
use super::grid::LEADING;
use super::lines::{FRONT_COLOR, FRONT_WIDTH, LINE_WIDTH};
use super::plan::Kind;
use super::shapes::{INK, OVERLOADED, Xy, line};
use super::text::{shortened, text, text_width, wrapped};

const FONT: u32 = 11;
const GAP: f64 = 10.0;

#[derive(Clone, Copy)]
enum Swatch {
    None,
    Series(usize),
    Front,
}

/// A row's entries: where each starts, and its words.
type Row = Vec<(f64, Swatch, String)>;

/// Adds the legend below what is on the page, in the middle.
pub fn add(scene: &mut Scene, chart: &Chart) {
    let swatch_width = |swatch| match swatch {
        Swatch::None => 0.0,
        _ if chart.kind == Kind::Bar => 17.0,
        _ => 28.0,
    };
    let mut rows: Vec<(Row, f64)> = Vec::new();
    for (mut swatch, name) in entries(chart) {
        for words in wrapped(&shortened(&name, 200), scene.width - 4.0 - swatch_width(swatch), FONT)
        {
            let width = swatch_width(swatch) + text_width(&words, FONT);
            match rows.last_mut() {
                Some((row, end)) if *end + GAP + width <= scene.width => {
                    row.push((*end + GAP, swatch, words));
                    *end += GAP + width;
                }
                _ => rows.push((vec![(0.0, swatch, words)], width)),
            }
            swatch = Swatch::None;
        }
    }
    let left = (scene.width - rows.iter().map(|row| row.1).fold(0.0, f64::max)) / 2.0;
    for (row, _) in rows {
        scene.height += LEADING;
        for (x, swatch, words) in row {
            let (x, y) = (left + x, scene.height - 2.0);
            draw_swatch(scene, chart, swatch, (x, y - 4.0));
            scene.add(text((x + swatch_width(swatch), y), &words, FONT, TextAnchor::Start, INK));
        }
    }
}

fn entries(chart: &Chart) -> Vec<(Swatch, String)> {
    let mut entries = Vec::new();
    if chart.names_series {
        let title = chart.legend_title.iter().filter(|title| !title.is_empty());
        entries.extend(title.map(|title| (Swatch::None, format!("{title}:"))));
        for (index, series) in chart.series.iter().enumerate() {
            if chart.points().any(|point| point.series == index) {
                entries.push((Swatch::Series(index), series.name.clone()));
            }
        }
    }
    if chart.panels.iter().any(|panel| !panel.front.is_empty()) {
        entries.push((Swatch::Front, "Pareto front".into()));
    }
    if chart.points().any(|point| point.is_overloaded) {
        entries.push((Swatch::None, format!("{OVERLOADED} overloaded")));
    }
    entries
}

/// `(x, y)` is the middle of its left edge.
fn draw_swatch(scene: &mut Scene, chart: &Chart, swatch: Swatch, (x, y): Xy) {
    let ends = vec![(x, y), (x + 24.0, y)];
    let index = match swatch {
        Swatch::None => return,
        Swatch::Front => return scene.add(line(ends, FRONT_COLOR, FRONT_WIDTH)),
        Swatch::Series(index) => index,
    };
    let style = chart.series[index].style;
    if chart.kind == Kind::Bar {
        return style.bar(scene, (x, y - 5.0), (13.0, 10.0));
    }
    let has_marker = chart.points().any(|point| point.series == index && point.has_marker);
    if chart.kind != Kind::Scatter || !has_marker {
        scene.add(style.line(ends, LINE_WIDTH));
    }
    if has_marker || matches!(chart.kind, Kind::Cdf | Kind::Timeline) {
        let middle = if chart.kind == Kind::Scatter { x + 19.0 } else { x + 12.0 };
        scene.add(style.marker((middle, y), 1.0, false));
    }
}
