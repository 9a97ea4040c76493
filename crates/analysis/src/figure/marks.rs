//! Bars, lines, bands and cells, placed on a panel's kuva axes.

use kuva::plot::ColorMap;
use kuva::render::color::Color;
use kuva::render::layout::ComputedLayout;
use kuva::render::render::{PathData, Primitive, Scene, TextAnchor, build_path};

use super::axis::Axis;
use super::chart::{Panel, Point};
use super::text::{text, text_width};
use crate::words::rounded;

pub type Xy = (f64, f64);

/// Stands beside each value from an overloaded configuration.
pub const OVERLOADED: &str = "†";

pub const INK: Color = Color::Rgb(34, 34, 34);

/// The colour-blind-safe palette of Okabe and Ito, with grey for its black and its yellow darkened.
const PALETTE: [[u8; 3]; 8] = [
    [0, 114, 178],
    [230, 159, 0],
    [0, 158, 115],
    [213, 94, 0],
    [204, 121, 167],
    [86, 180, 233],
    [70, 70, 70],
    [222, 208, 48],
];

/// The second round through the palette is lighter, and the third darker.
pub fn color(series: usize) -> Color {
    let [r, g, b] = PALETTE[series % PALETTE.len()].map(|channel| match series / PALETTE.len() {
        0 => channel,
        1 => channel / 2 + 127,
        _ => channel / 2,
    });
    Color::Rgb(r, g, b)
}

pub fn rect((x, y): Xy, (width, height): Xy, fill: Color) -> Primitive {
    Primitive::Rect { x, y, width, height, fill, stroke: None, stroke_width: None, opacity: None }
}

pub fn line(points: Vec<Xy>, stroke: Color, stroke_width: f64) -> Primitive {
    Primitive::PolyLine { points, stroke, stroke_width, stroke_dasharray: None }
}

fn polygon(corners: &[Xy], fill: Color, opacity: Option<f64>) -> Primitive {
    let (d, fill) = (build_path(corners) + "Z", Some(fill));
    let path = PathData {
        d,
        fill,
        stroke: Color::None,
        stroke_width: 0.0,
        opacity,
        stroke_dasharray: None,
    };
    Primitive::Path(Box::new(path))
}

/// Shapes tell series apart in print, and where lines coincide.
pub fn marker((x, y): Xy, series: usize) -> Primitive {
    let corners: &[Xy] = match series % 5 {
        0 => &[(-3.0, -3.0), (3.0, -3.0), (3.0, 3.0), (-3.0, 3.0)],
        1 => &[(0.0, -4.5), (4.2, 3.2), (-4.2, 3.2)],
        2 => &[(0.0, -4.4), (4.4, 0.0), (0.0, 4.4), (-4.4, 0.0)],
        3 => &[(0.0, 4.5), (4.2, -3.2), (-4.2, -3.2)],
        _ => &[(-4.0, 0.0), (-2.0, -3.5), (2.0, -3.5), (4.0, 0.0), (2.0, 3.5), (-2.0, 3.5)],
    };
    polygon(
        &corners.iter().map(|(dx, dy)| (x + dx, y + dy)).collect::<Vec<_>>(),
        color(series),
        None,
    )
}

/// Draws in one panel's coordinates.
pub struct Painter<'a> {
    pub scene: &'a mut Scene,
    pub frame: &'a ComputedLayout,
    pub panel: &'a Panel,
}

impl Painter<'_> {
    /// What lies beyond an axis is drawn at its end.
    fn at(&self, x: f64, y: f64) -> Xy {
        let (frame, within) = (self.frame, |value: f64, (low, high): Xy| value.clamp(low, high));
        (frame.map_x(within(x, frame.x_range)), frame.map_y(within(y, frame.y_range)))
    }

    /// Marks the ratio 1.
    pub fn parity(&mut self) {
        let ((x1, y1), (x2, y2)) = (self.at(f64::MIN, 1.0), self.at(f64::MAX, 1.0));
        let stroke_dasharray = Some("4 3".into());
        self.scene.add(Primitive::Line {
            x1,
            y1,
            x2,
            y2,
            stroke: INK,
            stroke_width: 0.8,
            stroke_dasharray,
        });
    }

    pub fn bars(&mut self) {
        let mut points: Vec<&Point> = self.panel.points.iter().collect();
        points.sort_by(|a, b| a.x.value.total_cmp(&b.x.value));
        let width = (0.8 / bars_per_cluster(self.panel) as f64).min(self.frame.x_range.1 / 6.0);
        for cluster in points.chunk_by(|a, b| a.x == b.x) {
            for (place, point) in cluster.iter().enumerate() {
                let left = point.x.value + width * (place as f64 - cluster.len() as f64 / 2.0);
                let (top, base) = (
                    self.at(left + 0.04 * width, point.value.value),
                    self.at(left + 0.96 * width, 0.0),
                );
                let size = (base.0 - top.0, (base.1 - top.1).abs());
                self.scene.add(rect((top.0, top.1.min(base.1)), size, color(point.series)));
                if point.is_overloaded {
                    let highest = self.at(left + width / 2.0, point.value.bounds().1);
                    self.overloaded(highest, INK);
                }
                if let Some((low, high)) = point.value.interval.filter(|(low, high)| low < high) {
                    let middle = left + width / 2.0;
                    self.whisker(
                        self.at(middle, low),
                        self.at(middle, high),
                        (size.0 / 4.0).min(4.0),
                    );
                }
            }
        }
    }

    /// Marks the value that is drawn at `(x, y)`, just above it.
    fn overloaded(&mut self, (x, y): Xy, ink: Color) {
        self.scene.add(text((x, y - 6.0), OVERLOADED, 12, TextAnchor::Middle, ink));
    }

    fn whisker(&mut self, low: Xy, high: Xy, cap: f64) {
        self.scene.add(line(vec![low, high], INK, 1.0));
        for (x, y) in [low, high] {
            self.scene.add(line(vec![(x - cap, y), (x + cap, y)], INK, 1.0));
        }
    }

    /// A band needs a parameter along x. Against a metric, or for a lone point, intervals are crosses.
    pub fn lines(&mut self) {
        let panel = self.panel;
        let all_series = || panel.points.chunk_by(|a, b| a.series == b.series);
        for points in all_series() {
            let stroke = color(points[0].series);
            if points.len() == 1 || points.iter().any(|point| point.x.interval.is_some()) {
                for Point { x, value, .. } in points {
                    let ((left, right), (low, high)) = (x.bounds(), value.bounds());
                    for ends in [
                        [(left, value.value), (right, value.value)],
                        [(x.value, low), (x.value, high)],
                    ] {
                        self.scene.add(line(
                            ends.map(|(x, y)| self.at(x, y)).into(),
                            stroke.clone(),
                            0.7,
                        ));
                    }
                }
            } else if points.iter().any(|point| point.value.interval.is_some()) {
                let highs =
                    points.iter().map(|point| self.at(point.x.value, point.value.bounds().1));
                let lows =
                    points.iter().rev().map(|point| self.at(point.x.value, point.value.bounds().0));
                let band = polygon(&highs.chain(lows).collect::<Vec<_>>(), stroke, Some(0.14));
                self.scene.add(band);
            }
        }
        let mut paths: Vec<Vec<Xy>> = Vec::new();
        for points in all_series() {
            let series = points[0].series;
            let path: Vec<Xy> =
                points.iter().map(|point| self.at(point.x.value, point.value.value)).collect();
            // Dashes let a line show through another that would hide it.
            let is_near = |(a, b): (&Xy, &Xy)| (a.0 - b.0).abs().max((a.1 - b.1).abs()) < 2.0;
            let hides = |other: &&Vec<Xy>| {
                other.len() == path.len() && other.iter().zip(&path).all(is_near)
            };
            let hidden = paths.iter().filter(hides).count();
            let stroke_dasharray = (hidden > 0).then(|| format!("6 {}", 6 * hidden));
            let stroke = color(series);
            self.scene.add(Primitive::PolyLine {
                points: path.clone(),
                stroke,
                stroke_width: 2.0,
                stroke_dasharray,
            });
            paths.push(path.clone());
            let mut latest: Option<Xy> = None;
            for (&at, _) in path.iter().zip(points).filter(|(_, point)| point.is_overloaded) {
                // Neighbours on a dense curve share a mark.
                let gap = |(x, y): Xy| (at.0 - x).abs().max((at.1 - y).abs());
                if latest.is_none_or(|latest| gap(latest) > 16.0) {
                    self.overloaded(at, color(series));
                    latest = Some(at);
                }
            }
            let marked = path
                .into_iter()
                .zip(points)
                .filter(|(_, point)| point.has_marker || points.len() == 1);
            marked
                .step_by(points.len().div_ceil(25))
                .for_each(|(at, _)| self.scene.add(marker(at, series)));
        }
    }

    pub fn cells(&mut self, colors: &Axis) {
        let (low, high) = colors.scale.range();
        let label = |value| rounded(value, 3);
        let widest = text_width(&label(high), 11).max(text_width(&label(low), 11));
        for point in &self.panel.points {
            let (x, y) = (point.x.value, point.row as f64 + 1.0);
            let (corner, opposite) = (self.at(x - 0.5, y + 0.5), self.at(x + 0.5, y - 0.5));
            let size = (opposite.0 - corner.0, opposite.1 - corner.1);
            let share = if high > low { (point.value.value - low) / (high - low) } else { 0.5 };
            self.scene.add(rect(
                (corner.0 + 0.5, corner.1 + 0.5),
                (size.0 - 1.0, size.1 - 1.0),
                shade(share),
            ));
            let mut words =
                if widest + 2.0 <= size.0 { label(point.value.value) } else { String::new() };
            if point.is_overloaded {
                words += OVERLOADED;
            }
            if !words.is_empty() {
                // Viridis grows steadily lighter, and black reads better than white from here on.
                let ink =
                    if share < 0.45 { Color::Rgb(255, 255, 255) } else { Color::Rgb(0, 0, 0) };
                let (x, y) = self.at(x, y);
                self.scene.add(text((x, y + 4.0), &words, 11, TextAnchor::Middle, ink));
            }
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
            ));
        }
        for (value, y) in [(high, top + 9.0), (low, top + height)] {
            self.scene.add(text((right + 26.0, y), &label(value), 11, TextAnchor::Start, INK));
        }
    }
}

pub fn bars_per_cluster(panel: &Panel) -> usize {
    let mut places: Vec<f64> = panel.points.iter().map(|point| point.x.value).collect();
    places.sort_by(f64::total_cmp);
    places.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(1)
}

fn shade(share: f64) -> Color {
    ColorMap::Viridis.map(share).as_str().into()
}
