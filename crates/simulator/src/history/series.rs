//! An amount over time, in bounded memory.

use crate::trace::Millis;

/// Past this many, each two buckets become one.
const BUCKETS: usize = 256;

#[derive(Clone)]
pub struct Series {
    /// The amount times the time, in each bucket.
    areas: Vec<f64>,
    width: Millis,
    level: i64,
    /// The time up to which the areas are complete, counted from the start of the run.
    until: Millis,
}

impl Default for Series {
    fn default() -> Self {
        Self { areas: Vec::new(), width: 250, level: 0, until: 0 }
    }
}

impl Series {
    pub fn change(&mut self, at: Millis, by: i64) {
        while at > self.width * BUCKETS as Millis {
            self.areas = self.areas.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.width *= 2;
        }
        while self.until < at {
            let bucket = self.until / self.width;
            let end = at.min((bucket + 1) * self.width);
            self.areas.resize(self.areas.len().max(bucket as usize + 1), 0.0);
            self.areas[bucket as usize] += self.level as f64 * (end - self.until) as f64;
            self.until = end;
        }
        self.level += by;
    }

    pub fn area(&self) -> f64 {
        self.areas.iter().sum()
    }

    /// The start, the end and the mean amount of each bucket.
    pub fn steps(&self) -> impl Iterator<Item = (Millis, Millis, f64)> {
        (0..).zip(&self.areas).map(|(bucket, area): (Millis, _)| {
            let (from, to) = (bucket * self.width, self.until.min((bucket + 1) * self.width));
            (from, to, area / (to - from) as f64)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_loses_detail_and_no_area() {
        let mut series = Series::default();
        (0..100_000).for_each(|second| series.change(second * 1000, if second % 2 == 0 { 8 } else { -8 }));
        assert_eq!(series.area(), 50_000.0 * 8000.0);
        assert!(series.steps().count() <= BUCKETS && series.steps().all(|(.., mean)| (mean - 4.0).abs() < 0.1));
    }
}
