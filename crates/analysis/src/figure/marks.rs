//! A panel's coordinates, and the bars, cells and blocks placed in them.

use kuva::plot::ColorMap;
use kuva::render::color::Color;
use kuva::render::layout::ComputedLayout;
use kuva::render::render::{Primitive, Scene, TextAnchor};

use super::axis::Axis;
use super::chart::{Block, Chart, Panel, Point};
use super::shapes::{INK, OVERLOADED, WHITE, Xy, line, open_group, rect};
use super::style::Style;
use super::text::{text, text_width};
use crate::words::rounded;

/// Draws in one panel's coordinates.
pub struct Painter<'a> {
    pub scene: &'a mut Scene,
    pub frame: &'a ComputedLayout,
    pub chart: &'a Chart,
    pub panel: &'a Panel,
    /// Where the figure has limits of its own, which lines may cross: the id of a clipping path.
    pub clip: Option<String>,
}

impl Painter<'_> {
    /// What lies beyond an axis is drawn at its end.
    pub fn at(&self, x: f64, y: f64) -> Xy {
        let frame = self.frame;
        let within = |value: f64, (low, high): Xy| value.clamp(low, high);
        (frame.map_x(within(x, frame.x_range)), frame.map_y(within(y, frame.y_range)))
    }

    pub fn style(&self, point: &Point) -> Style {
        self.chart.series[point.series].style
    }

    /// Marks the ratio 1.
    pub fn parity(&mut self) {
        if self.panel.y.holds(1.0) {
            let points = vec![self.at(f64::MIN, 1.0), self.at(f64::MAX, 1.0)];
            let stroke = INK;
            let stroke_dasharray = Some("4 3".into());
            self.scene.add(Primitive::PolyLine {
                points,
                stroke,
                stroke_width: 0.7,
                stroke_dasharray,
            });
        }
    }

    pub fn bars(&mut self) {
        let mut points: Vec<&Point> = self.panel.points.iter().collect();
        points.sort_by(|a, b| a.x.value.total_cmp(&b.x.value));
        let width = (0.8 / bars_per_cluster(self.panel) as f64).min(self.frame.x_range.1 / 6.0);
        for cluster in points.chunk_by(|a, b| a.x == b.x) {
            for (place, point) in cluster.iter().enumerate() {
                let left = point.x.value + width * (place as f64 - cluster.len() as f64 / 2.0);
                let middle = left + width / 2.0;
                let top = self.at(left, point.value.value);
                let base = self.at(left + width, 0.0);
                let size = (base.0 - top.0, (base.1 - top.1).abs());
                open_group(self.scene, "mark", &point.title);
                self.style(point).bar(self.scene, (top.0, top.1.min(base.1)), size);
                if point.is_overloaded {
                    self.overloaded(self.at(middle, point.value.bounds().1), 3.0, INK);
                }
                if let Some((low, high)) = point.value.interval.filter(|(low, high)| low < high) {
                    let ends = [self.at(middle, low), self.at(middle, high)];
                    self.whisker(ends, (size.0 / 4.0).min(4.0), INK);
                }
                self.scene.add(Primitive::GroupEnd);
            }
        }
    }

    /// Marks the value that is drawn at `(x, y)`, this far above it.
    pub fn overloaded(&mut self, (x, y): Xy, gap: f64, ink: Color) {
        self.scene.add(text((x, y - gap), OVERLOADED, 10, TextAnchor::Middle, ink));
    }

    pub fn whisker(&mut self, ends: [Xy; 2], cap: f64, ink: Color) {
        self.scene.add(line(ends.into(), ink.clone(), 0.8));
        for (x, y) in ends.into_iter().filter(|_| cap > 0.0) {
            self.scene.add(line(vec![(x - cap, y), (x + cap, y)], ink.clone(), 0.8));
        }
    }

    pub fn blocks(&mut self) {
        let panel = self.panel;
        // Near the middle of a block, where its label would be.
        let is_under_another = |block: &Block, y: f64| {
            let time = (block.times.0 + block.times.1) / 2.0;
            panel.blocks.iter().any(|other| {
                other.is_shared
                    && (other.times.0..other.times.1).contains(&time)
                    && other.spans.iter().any(|span| (span.0 - y).abs() < 0.15)
            })
        };
        for block in &self.panel.blocks {
            open_group(self.scene, "mark", &block.title);
            for &(low, high) in &block.spans {
                let (left, top) = self.at(block.times.0, high);
                let (right, bottom) = self.at(block.times.1, low);
                let size = ((right - left).max(0.4), bottom - top);
                // An outline would be all that shows of a thin one.
                let edge = (size.1 >= 3.0).then_some(0.25);
                self.scene.add(rect((left, top), size, block.style.color(), edge));
                if block.is_preempted && self.panel.x.holds(block.times.1) {
                    self.scene.add(line(vec![(right, top), (right, bottom)], INK, 1.3));
                }
                let fits = size.1 >= 8.0 && text_width(&block.label, 8) + 2.0 <= size.0;
                if fits && !is_under_another(block, (low + high) / 2.0) {
                    let middle = ((left + right) / 2.0, (top + bottom) / 2.0 + 3.0);
                    self.scene.add(text(middle, &block.label, 8, TextAnchor::Middle, INK));
                }
            }
            self.scene.add(Primitive::GroupEnd);
        }
    }

    pub fn cells(&mut self, colors: &Axis) {
        let (low, high) = colors.scale.range();
        let label = |value| rounded(value, 3);
        let widest = text_width(&label(high), 11).max(text_width(&label(low), 11));
        for point in &self.panel.points {
            let (x, y) = (point.x.value, point.row as f64 + 1.0);
            let corner = self.at(x - 0.5, y + 0.5);
            let opposite = self.at(x + 0.5, y - 0.5);
            let size = (opposite.0 - corner.0, opposite.1 - corner.1);
            let share = if high > low { (point.value.value - low) / (high - low) } else { 0.5 };
            open_group(self.scene, "mark", &point.title);
            self.scene.add(rect(
                (corner.0 + 0.5, corner.1 + 0.5),
                (size.0 - 1.0, size.1 - 1.0),
                shade(share),
                None,
            ));
            let mut words =
                if widest + 2.0 <= size.0 { label(point.value.value) } else { String::new() };
            if point.is_overloaded {
                words += OVERLOADED;
            }
            if !words.is_empty() {
                // Viridis grows steadily lighter, and black reads better than white from here on.
                let ink = if share < 0.45 { WHITE } else { Color::Rgb(0, 0, 0) };
                let (x, y) = self.at(x, y);
                self.scene.add(text((x, y + 4.0), &words, 11, TextAnchor::Middle, ink));
            }
            self.scene.add(Primitive::GroupEnd);
        }

        const BANDS: usize = 64;
        let (right, top) = self.at(f64::MAX, f64::MAX);
        let height = self.frame.plot_height();
        for band in 0..BANDS {
            let y = top + height * band as f64 / BANDS as f64;
            // Each band reaches under the next, so that no seam shows.
            let size = (12.0, (top + height - y).min(2.0 * height / BANDS as f64));
            self.scene.add(rect(
                (right + 10.0, y),
                size,
                shade(1.0 - band as f64 / (BANDS - 1) as f64),
                None,
            ));
        }
        for (value, y) in [(high, top + 9.0), (low, top + height)] {
            self.scene.add(text((right + 26.0, y), &label(value), 11, TextAnchor::Start, INK));
        }
    }
}

pub fn bars_per_cluster(panel: &Panel) -> usize {
    let mut places: Vec<f64> = panel.points.iter().map(|point| point.x.value).collect();
    places.sort_unstable_by(f64::total_cmp);
    places.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(1)
}

fn shade(share: f64) -> Color {
    ColorMap::Viridis.map(share).as_str().into()
}
