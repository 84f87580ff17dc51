//! Corrects our estimate of a request by what the server has counted of the last one.
//!
//! It only ever corrects upwards. Some servers leave cached tokens out of their count, and some count only what is
//! left after they have cut the request, so a low count proves nothing.

use std::ops::Add;

use crate::base::value::{Record, Value};

/// An image or a PDF is not counted by the length of its data.
const TOKENS_PER_MEDIA_FILE: f64 = 1000.0;
/// No tokenizer takes much more than a token for a byte, which is three times our estimate.
const MAX_SCALE: f64 = 4.0;
/// What a chat template usually adds to a request.
const USUAL_OVERHEAD: f64 = 48.0;
/// The largest share of the limit that is set aside for what the server adds.
const MAX_OVERHEAD_SHARE: f64 = 0.25;
/// Less text than this says nothing of the tokenizer.
const MIN_SAMPLE: f64 = 100.0;
/// The next messages may be a little denser than the last.
const MARGIN: f64 = 1.1;
/// Dense messages are still expected for some turns after the last one.
const DECAY: f64 = 0.9;

/// Our own measure of some messages.
#[derive(Clone, Copy, Default)]
pub struct Size {
    /// The estimate of their text, in tokens.
    pub text: f64,
    pub images: f64,
    pub documents: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Calibration {
    /// The tokens that the server adds to each request.
    pub overhead: f64,
    /// The server's tokens for one of ours, in the messages that it has counted.
    pub scale: f64,
    /// The same for messages that it has not seen, judged by the newest that it has.
    pub new_scale: f64,
    per_image: f64,
    per_document: f64,
    /// Our estimate of the last request's text, and the server's count of it without its media.
    last: (f64, f64),
}

/// A request, and what the server has counted of it.
pub struct Report {
    pub size: Size,
    /// The size of the questions and results that the request before did not have.
    pub new_input: Size,
    /// Whether it is the request before with more at its end.
    pub extends_last: bool,
    pub counted: f64,
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            text: self.text + other.text,
            images: self.images + other.images,
            documents: self.documents + other.documents,
        }
    }
}

impl Default for Calibration {
    fn default() -> Self {
        Self::read(&Value::Undefined)
    }
}

impl Calibration {
    pub fn tokens(&self, size: Size, is_counted: bool) -> f64 {
        let scale = if is_counted {
            self.scale
        } else {
            self.new_scale
        };
        size.text * scale + size.images * self.per_image + size.documents * self.per_document
    }

    /// Whether it makes any difference beyond a template's few tokens.
    pub fn is_telling(&self) -> bool {
        let per_file = self.per_image.max(self.per_document);
        self.new_scale > 1.0 || self.overhead > USUAL_OVERHEAD || per_file > TOKENS_PER_MEDIA_FILE
    }

    pub fn learn(&mut self, report: &Report, limit: f64) {
        let (size, new_input) = (report.size, report.new_input.text);
        let of_media = |by: &Self| by.tokens(Size { text: 0.0, ..size }, true);
        if report.new_input.images + report.new_input.documents > 0.0 {
            // New media are far less certain than text, so the whole difference is put down to them.
            let excess = report.counted - self.overhead - self.tokens(size, true);
            let (per_file, files) = match report.new_input.documents > 0.0 {
                true => (&mut self.per_document, size.documents),
                false => (&mut self.per_image, size.images),
            };
            *per_file = (*per_file + excess / files).max(TOKENS_PER_MEDIA_FILE);
            self.last = (size.text, report.counted - of_media(self));
            return;
        }
        let counted = report.counted - of_media(self);
        self.scale = match size.text < MIN_SAMPLE {
            true => 1.0,
            false => ((counted - USUAL_OVERHEAD) / size.text).clamp(1.0, MAX_SCALE),
        };
        self.overhead = (counted - size.text * self.scale)
            .min(limit * MAX_OVERHEAD_SHARE)
            .max(0.0);

        let (text_before, counted_before) = match self.last {
            last if report.extends_last && last.0 > 0.0 => last,
            _ => (0.0, USUAL_OVERHEAD),
        };
        let excess = (counted - counted_before) - (size.text - text_before);
        let is_sample =
            new_input >= MIN_SAMPLE && (text_before > 0.0 || new_input * 4.0 >= size.text);
        let of_newest = match is_sample && excess > 0.0 {
            true => (1.0 + excess / new_input).min(MAX_SCALE) * MARGIN,
            false => 1.0,
        };
        self.new_scale = of_newest.max(self.scale).max(self.new_scale * DECAY);
        self.last = (size.text, counted);
    }

    /// A file may have come from anywhere, so no number can be out of its range.
    pub fn read(stored: &Value) -> Self {
        let at_least = |key, least: f64| stored.field(key).number().unwrap_or(least).max(least);
        let scale = at_least("scale", 1.0).min(MAX_SCALE);
        Self {
            overhead: at_least("overhead", 0.0),
            scale,
            new_scale: at_least("newScale", scale).min(MAX_SCALE * MARGIN),
            per_image: at_least("image", TOKENS_PER_MEDIA_FILE),
            per_document: at_least("document", TOKENS_PER_MEDIA_FILE),
            last: (
                at_least("estimated", 0.0),
                stored.field("counted").number().unwrap_or(0.0),
            ),
        }
    }

    /// The stored form leaves out each number that has its usual value.
    pub fn to_record(self) -> Record {
        let mut record = Record::new();
        for (key, number, usual) in [
            ("overhead", self.overhead, 0.0),
            ("scale", self.scale, 1.0),
            ("newScale", self.new_scale, self.scale),
            ("image", self.per_image, TOKENS_PER_MEDIA_FILE),
            ("document", self.per_document, TOKENS_PER_MEDIA_FILE),
            ("estimated", self.last.0, 0.0),
            ("counted", self.last.1, 0.0),
        ] {
            record = record.with_some(key, (number != usual).then(|| (number * 1e3).ceil() / 1e3));
        }
        record
    }
}
