//! Lays out a chart's page: heading, legend, a grid of kuva axes, and the caption. The legend has
//! rows of its own above the panels, so it never covers data.

use std::sync::Arc;

use kuva::backend::svg::SvgBackend;
use kuva::render::axis::{add_axes_and_grid, add_labels_and_title};
use kuva::render::color::Color;
use kuva::render::layout::{AxisLabelOverlap, ComputedLayout, Layout, TickFormat};
use kuva::render::render::{Primitive, Scene, TextAnchor};

use super::axis::Scale;
use super::chart::{Chart, Panel};
use super::marks::{self, INK, Painter, Xy};
use super::plan::Kind;
use super::text::{fitting, literal, shortened, text, text_width, tick_label, wrapped};

const MARGIN: f64 = 14.0;
const FONT: u32 = 12;
const TICK_FONT: u32 = 11;
/// A longer list is only in the figure's own file of hashes.
const MAX_EMBEDDED_HASHES: usize = 2000;

/// The figure as SVG and as PNG.
pub fn render(chart: &Chart, title: Option<&str>, hashes: &str) -> (String, Vec<u8>) {
    let scene = page(chart, title);
    // kuva writes no view box, without which an SVG cannot be scaled.
    let mut opening = format!(r#" viewBox="0 0 {} {}">"#, scene.width, scene.height);
    if hashes.lines().nth(MAX_EMBEDDED_HASHES).is_none() {
        opening += &format!("<metadata>Drawn from these runs:\n{hashes}</metadata>");
    }
    let svg = SvgBackend::new().render_scene(&scene).replacen('>', &opening, 1) + "\n";
    let png = super::png::rasterise(&svg);
    (svg, png)
}

fn page(chart: &Chart, title: Option<&str>) -> Scene {
    let size = plot_size(chart);
    let layouts: Vec<Layout> = chart.panels.iter().map(|panel| layout(panel, size)).collect();
    let frames = frames(chart, &layouts, size);
    let (panel_width, panel_height) = (frames[0].width, frames[0].height);
    let columns = columns(chart).min((2000.0 / panel_width) as usize).max(1);
    let mut scene = Scene::new((columns as f64 * panel_width + MARGIN).ceil(), MARGIN / 2.0);
    scene.font_family = Some("DejaVu Sans, Verdana, sans-serif".into());

    paragraph(&mut scene, title.unwrap_or_default(), 15, INK);
    legend(&mut scene, chart);
    let top = scene.height + 6.0;
    for (index, ((panel, layout), frame)) in
        chart.panels.iter().zip(&layouts).zip(&frames).enumerate()
    {
        let x = MARGIN / 2.0 + (index % columns) as f64 * panel_width;
        let y = top + (index / columns) as f64 * panel_height;
        let transform = Some(format!("translate({},{})", x.round(), y.round()));
        scene.add(Primitive::GroupStart { transform, title: None, extra_attrs: None });
        draw_panel(&mut scene, chart, panel, layout, frame);
        scene.add(Primitive::GroupEnd);
    }
    scene.height = top + chart.panels.len().div_ceil(columns) as f64 * panel_height + 4.0;
    paragraph(&mut scene, &chart.notes.join(" "), 10, Color::Rgb(95, 95, 95));
    scene.height = (scene.height + MARGIN).ceil();
    scene
}

fn columns(chart: &Chart) -> usize {
    match chart.panels.len() {
        panels if panels > chart.facets && (2..=4).contains(&chart.facets) => chart.facets,
        4 => 2,
        panels => panels.min(if panels > 9 { 4 } else { 3 }),
    }
}

/// The size of each panel's plotting area, which grows with its categories.
fn plot_size(chart: &Chart) -> Xy {
    let panel = &chart.panels[0];
    let [across, down] = [&panel.x, &panel.y].map(|axis| axis.scale.categories().len() as f64);
    let least = if chart.panels.len() == 1 { (480.0, 300.0) } else { (310.0, 220.0) };
    let wanted = match chart.kind {
        Kind::Bar => {
            let bars = chart.panels.iter().map(marks::bars_per_cluster).max().unwrap_or(1);
            (across * (8.0 * bars as f64 + 10.0), 0.0)
        }
        Kind::Heatmap => (across * 44.0, down * 20.0),
        Kind::Line | Kind::Cdf => (across * 18.0, 0.0),
    };
    (wanted.0.clamp(least.0, 1500.0), wanted.1.max(least.1))
}

fn layout(panel: &Panel, (width, height): Xy) -> Layout {
    let mut layout = Layout::new(panel.x.scale.range(), panel.y.scale.range())
        .with_tick_format(TickFormat::Custom(Arc::new(tick_label)))
        .with_ticks(5)
        .with_tick_size(TICK_FONT)
        .with_label_size(FONT)
        .with_x_label_overlap(AxisLabelOverlap::Thin)
        .with_show_grid(panel.color.is_none())
        .with_x_label_wrap(fitting(width, FONT))
        .with_y_label_wrap(fitting(height + 20.0, FONT));
    layout.theme.grid_color = "#e6e6e6".into();
    let title = |title: &str| (!title.is_empty()).then(|| literal(&shortened(title, 120)));
    (layout.x_label, layout.y_label) = (title(&panel.x.title), title(&panel.y.title));
    let labels = |names: &[String]| {
        names.iter().map(|name| literal(&shortened(name, 32))).collect::<Vec<_>>()
    };
    match &panel.x.scale {
        Scale::Categories(names) => {
            let (names, room) = (labels(names), width / names.len() as f64);
            if names.iter().any(|name| text_width(name, TICK_FONT) + 4.0 > room) {
                layout.x_tick_rotate = Some(-45.0);
            }
            if room >= 14.0 {
                layout.x_label_overlap = AxisLabelOverlap::Allow;
            }
            layout.x_categories = Some(names);
        }
        Scale::Linear { step, .. } => layout.x_tick_step = *step,
        Scale::Log(_) => layout.log_x = true,
    }
    match &panel.y.scale {
        Scale::Categories(names) => layout.y_categories = Some(labels(names)),
        Scale::Linear { step, .. } => layout.y_tick_step = *step,
        Scale::Log(_) => layout.log_y = true,
    }
    layout
}

/// kuva finds the margins that each panel's labels need. All get the widest, so that they line up.
fn frames(chart: &Chart, layouts: &[Layout], (width, height): Xy) -> Vec<ComputedLayout> {
    let mut frames: Vec<ComputedLayout> = layouts.iter().map(ComputedLayout::from_layout).collect();
    let widest =
        |margin: fn(&ComputedLayout) -> f64| frames.iter().map(margin).fold(0.0, f64::max).ceil();
    let (left, bottom) = (widest(|frame| frame.margin_left), widest(|frame| frame.margin_bottom));
    let heading_lines =
        chart.panels.iter().map(|panel| heading(panel, width).len()).max().unwrap_or(0);
    let top = 14.0 + 15.0 * heading_lines as f64;
    let right = if chart.kind == Kind::Heatmap { 80.0 } else { 18.0 };
    for (frame, panel) in frames.iter_mut().zip(&chart.panels) {
        (frame.margin_left, frame.margin_right) = (left, right);
        (frame.margin_top, frame.margin_bottom) = (top, bottom);
        (frame.width, frame.height) = (left + width + right, top + height + bottom);
        (frame.x_range, frame.y_range) = (panel.x.scale.range(), panel.y.scale.range());
        frame.recompute_transforms();
    }
    frames
}

fn heading(panel: &Panel, width: f64) -> Vec<String> {
    let parts = panel.color.iter().map(|axis| &axis.title).chain([&panel.title]);
    parts.flat_map(|part| wrapped(&shortened(part, 160), width, FONT)).collect()
}

fn draw_panel(
    scene: &mut Scene,
    chart: &Chart,
    panel: &Panel,
    layout: &Layout,
    frame: &ComputedLayout,
) {
    add_axes_and_grid(scene, frame, layout);
    add_labels_and_title(scene, frame, layout);
    let middle = frame.margin_left + frame.plot_width() / 2.0;
    for (above, line) in heading(panel, frame.plot_width()).iter().rev().enumerate() {
        let y = frame.margin_top - 8.0 - 15.0 * above as f64;
        scene.add(text((middle, y), line, FONT, TextAnchor::Middle, INK));
    }
    let mut painter = Painter { scene, frame, panel };
    match (&panel.color, chart.kind) {
        (Some(colors), _) => return painter.cells(colors),
        (None, Kind::Bar) => painter.bars(),
        (None, _) => painter.lines(),
    }
    if chart.is_relative {
        painter.parity();
    }
}

/// Adds the legend below what is on the page.
fn legend(scene: &mut Scene, chart: &Chart) {
    const ROW: f64 = 18.0;
    const SWATCH: f64 = 26.0;
    if chart.legend.is_empty() {
        return;
    }
    scene.height += ROW + 4.0;
    let mut x = MARGIN;
    if let Some(title) = &chart.legend_title {
        let title = format!("{}:", shortened(title, 50));
        scene.add(text((x, scene.height), &title, FONT, TextAnchor::Start, INK));
        x += text_width(&title, FONT) + 10.0;
    }
    for (series, name) in chart.legend.iter().enumerate() {
        let lines = wrapped(&shortened(name, 200), scene.width - 2.0 * MARGIN - SWATCH, FONT);
        let width = SWATCH + lines.iter().map(|line| text_width(line, FONT)).fold(0.0, f64::max);
        if x > MARGIN && x + width > scene.width - MARGIN {
            (x, scene.height) = (MARGIN, scene.height + ROW);
        }
        let y = scene.height - 4.0;
        if chart.kind == Kind::Bar {
            scene.add(marks::rect((x + 8.0, y - 6.0), (12.0, 12.0), marks::color(series)));
        } else {
            scene.add(marks::line(vec![(x, y), (x + 20.0, y)], marks::color(series), 2.0));
            let mut points = chart.panels.iter().flat_map(|panel| &panel.points);
            if points.any(|point| point.series == series && point.has_marker) {
                scene.add(marks::marker((x + 10.0, y), series));
            }
        }
        for (index, line) in lines.iter().enumerate() {
            scene.height += if index > 0 { ROW } else { 0.0 };
            scene.add(text((x + SWATCH, scene.height), line, FONT, TextAnchor::Start, INK));
        }
        x += width + 16.0;
    }
}

/// Adds text below what is on the page.
fn paragraph(scene: &mut Scene, words: &str, size: u32, color: Color) {
    for line in wrapped(&shortened(words, 1000), scene.width - 2.0 * MARGIN, size) {
        scene.height += 1.4 * f64::from(size);
        scene.add(text((MARGIN, scene.height), &line, size, TextAnchor::Start, color.clone()));
    }
}
