//! kuva's primitives, with the fields that figures never vary filled in.

use kuva::render::color::Color;
use kuva::render::render::{PathData, Primitive, Scene, build_path};

use crate::words::printable;

pub type Xy = (f64, f64);

pub const INK: Color = Color::Rgb(34, 34, 34);
pub const WHITE: Color = Color::Rgb(255, 255, 255);

/// Stands beside each value from an overloaded configuration.
pub const OVERLOADED: &str = "†";

/// `edge` is the width of a dark outline.
pub fn rect((x, y): Xy, (width, height): Xy, fill: Color, edge: Option<f64>) -> Primitive {
    let stroke = edge.map(|_| INK);
    Primitive::Rect { x, y, width, height, fill, stroke, stroke_width: edge, opacity: None }
}

pub fn line(points: Vec<Xy>, stroke: Color, stroke_width: f64) -> Primitive {
    Primitive::PolyLine { points, stroke, stroke_width, stroke_dasharray: None }
}

pub fn path(d: String, fill: Option<Color>, stroke: Color, stroke_width: f64) -> PathData {
    PathData { d, fill, stroke, stroke_width, opacity: None, stroke_dasharray: None }
}

pub fn band(corners: &[Xy], fill: Color) -> Primitive {
    let solid = path(build_path(corners) + "Z", Some(fill), Color::None, 0.0);
    Primitive::Path(Box::new(PathData { opacity: Some(0.16), ..solid }))
}

/// Opens a group, which [`Primitive::GroupEnd`] closes. A browser shows `title` under the pointer.
pub fn open_group(scene: &mut Scene, class: &str, title: &str) {
    let pointer = if class == "mark" { r#" pointer-events="all""# } else { "" };
    // `Scene::add` would bring a style sheet, which leaks into a page that holds the figure.
    scene.elements.push(Primitive::GroupStart {
        transform: None,
        title: (!title.is_empty()).then(|| printable(title)),
        extra_attrs: Some(format!(r#"class="{class}"{pointer}"#)),
    });
}
