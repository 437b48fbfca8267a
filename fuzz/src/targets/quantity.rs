//! Quantities, durations, schedules, paths and `--nodes`: each line is tried as all of them.

use std::time::Duration;

use muster_api::duration;
use muster_api::kinds::Path;
use muster_api::quantity::Quantity;
use muster_api::volcano::Schedule;
use muster_simulator::Hardware;
use serde_json::json;

/// Shortly before the clocks go forward in Paris, and before they go back.
const TIMES: [i64; 2] = [1_901_147_400, 1_919_291_400];

pub fn check(input: &[u8]) {
    for text in String::from_utf8_lossy(input).lines().take(4) {
        quantity(text);
        span(text);
        schedule(text);
        if let Ok(path) = text.parse::<Path>() {
            assert_eq!(path.to_string().parse(), Ok(path), "a path reads back");
        }
        if let Ok(pool @ Hardware::Pool(_)) = text.parse() {
            assert_eq!(pool.to_string().parse::<Hardware>().unwrap().to_string(), pool.to_string());
        }
    }
}

fn quantity(text: &str) {
    let Ok(quantity) = Quantity::parse(text) else { return };
    assert_eq!(Quantity::parse(&quantity.to_string()), Ok(quantity), "it reads back");
    assert_eq!(serde_json::from_value::<Quantity>(json!(text)).unwrap(), quantity);
    for (steps, nanos) in [(quantity.millis(), 1_000_000), (quantity.units(), 1_000_000_000)] {
        let excess = i128::from(steps).abs() * nanos - quantity.nanos().abs();
        assert!((0..nanos).contains(&excess) || [i64::MIN, i64::MAX].contains(&steps), "it rounds away from zero");
    }
    if let Ok(number) = text.parse::<f64>() {
        let number = number.clamp(-1e29, 1e29);
        assert!((quantity.approximate() - number).abs() <= 2e-9 + number.abs() * 1e-12, "it is not {number}");
    }
}

fn span(text: &str) {
    let Ok(span) = duration::parse(text) else { return };
    assert_eq!(duration::parse(&duration::spell(span.as_secs())), Ok(Duration::from_secs(span.as_secs())));
    if text.ends_with(char::is_alphabetic) {
        let twice = duration::parse(&format!("{text}{}", text.trim_start_matches('+')));
        let fits = i64::try_from(2 * span.as_nanos()).is_ok();
        assert_eq!(twice, if fits { Ok(2 * span) } else { Err(duration::Error::TooLong) }, "terms add up");
    }
}

fn schedule(text: &str) {
    let (rule, zone) = text.split_once(" in ").map_or((text, None), |(rule, zone)| (rule, Some(zone)));
    let Ok(schedule) = Schedule::parse(rule, zone) else { return };
    for start in TIMES {
        let Some(first) = schedule.next_after(start) else { return };
        let Some(second) = schedule.next_after(first) else { return };
        assert!(start < first && first < second, "runs move on: {start}, {first}, {second}");
        let latest = [first - 1, second - 1, second].map(|until| schedule.latest(start, until));
        assert_eq!(latest, [None, Some(first), Some(second)], "looking back finds the same runs");
    }
}
