//! A mutator for lines of JSON. Changing bytes alone seldom gets past the parser.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let mut lines: Vec<String> = String::from_utf8_lossy(&data[..size]).lines().map(Into::into).collect();
    if lines.is_empty() || rng.u8(..3) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    let parse = |line: &str| serde_json::from_str::<Value>(line).unwrap_or_default();
    match rng.u8(..8) {
        0 => lines.swap(at, other),
        1 => lines.insert(at, lines[other].clone()),
        2 => drop(lines.remove(at)),
        _ => {
            let (mut value, mut donor) = (parse(&lines[at]), parse(&lines[other]));
            change(&mut value, &mut donor, &mut rng);
            lines[at] = value.to_string();
        }
    }
    let text = lines.join("\n");
    let size = text.len().min(max_size);
    data[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
}

fn change(value: &mut Value, donor: &mut Value, rng: &mut Rng) {
    let odd = json!([null, true, 0, 1, -1, 0.5, u64::MAX, "", " ", "\u{2028}", "{", "{}", [], {}]);
    match (part(value, rng), part(donor, rng).take(), rng.u8(..4)) {
        (Value::Object(fields), Value::Object(more), 0) => fields.extend(more),
        (Value::Object(fields), _, 1) => fields.retain(|_, _| rng.u8(..4) > 0),
        (Value::Array(items), more, 0 | 1) => items.push(more),
        (place, given, 2) => *place = given,
        (place, ..) => *place = rng.choice(odd.as_array().unwrap()).unwrap().clone(),
    }
}

fn part<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
    if count == 0 || rng.u8(..5) == 0 {
        return value;
    }
    let at = rng.usize(..count);
    match value {
        Value::Object(fields) => part(fields.values_mut().nth(at).unwrap(), rng),
        items => part(&mut items[at], rng),
    }
}
