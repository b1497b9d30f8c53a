//! A scripted reply as the events of each API. In each, the third event carries the first piece of text.

use serde_json::{Value, json};

use super::{Step, new_id, validity};

pub fn events(path: &str, step: &Step, request: &Value) -> Vec<String> {
    let event = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    if path.ends_with("/messages") {
        messages(step, request).iter().map(event).collect()
    } else if path.ends_with("/responses") {
        // The opening of a message and of its part go as one piece.
        let mut pieces: Vec<String> = responses(step, request).iter().map(event).collect();
        if let Some(part) = pieces.iter().position(|piece| piece.contains("content_part.added")) {
            let opening = pieces.remove(part);
            pieces[part - 1].push_str(&opening);
        }
        pieces
    } else {
        chat(step).iter().map(|chunk| format!("data: {chunk}\n\n")).chain(["data: [DONE]\n\n".into()]).collect()
    }
}

fn call_id(given: &Option<String>) -> String {
    given.clone().unwrap_or_else(|| format!("t_{}", new_id()))
}

fn halves(json: &str) -> [&str; 2] {
    json.split_at(json.floor_char_boundary(json.len() / 2)).into()
}

fn messages(step: &Step, request: &Value) -> Vec<Value> {
    let [input, output, read, written] = step.usage.unwrap_or([100, 10, 0, 0]);
    let usage = json!({
        "input_tokens": input, "output_tokens": 1,
        "cache_read_input_tokens": read, "cache_creation_input_tokens": written,
    });
    let message = json!({"id": format!("msg_{}", new_id()), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "usage": usage});
    let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
    if let Some(thinking) = &step.thinking {
        let deltas = vec![
            json!({"type": "thinking_delta", "thinking": thinking}),
            json!({"type": "signature_delta", "signature": validity::signature(request)}),
        ];
        blocks.push((json!({"type": "thinking", "thinking": ""}), deltas));
    }
    if !step.text.is_empty() {
        let deltas = step.text.iter().map(|text| json!({"type": "text_delta", "text": text}));
        blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
    }
    for (id, name, input) in &step.calls {
        let deltas = halves(input).map(|half| json!({"type": "input_json_delta", "partial_json": half}));
        blocks.push((json!({"type": "tool_use", "id": call_id(id), "name": name, "input": {}}), deltas.into()));
    }
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.extend([json!({"type": "ping"}), json!({"type": "content_block_stop", "index": index})]);
    }
    let stop = step.stop.unwrap_or(if step.calls.is_empty() { "end_turn" } else { "tool_use" });
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": output}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn chat(step: &Step) -> Vec<Value> {
    let id = format!("chatcmpl-{}", new_id());
    let chunk = |delta: Value, finish: Option<&str>| json!({"id": id, "object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let mut chunks = vec![chunk(json!({"role": "assistant"}), None), chunk(json!({"content": ""}), None)];
    chunks.extend(step.thinking.iter().map(|thinking| chunk(json!({"reasoning_content": thinking}), None)));
    chunks.extend(step.text.iter().map(|text| chunk(json!({"content": text}), None)));
    for (index, (id, name, input)) in step.calls.iter().enumerate() {
        let [first, second] = halves(input);
        let opening = json!({"index": index, "id": call_id(id), "type": "function", "function": {"name": name, "arguments": first}});
        let rest = json!({"index": index, "function": {"arguments": second}});
        chunks.extend([opening, rest].map(|piece| chunk(json!({"tool_calls": [piece]}), None)));
    }
    let finish = match step.stop {
        Some("max_tokens") => "length",
        Some("refusal") => "content_filter",
        Some(other) => other,
        None if step.calls.is_empty() => "stop",
        None => "tool_calls",
    };
    let [input, output, read, written] = step.usage.unwrap_or([100, 10, 0, 0]);
    let usage = json!({"prompt_tokens": input + read + written, "completion_tokens": output,
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}});
    chunks.extend([
        chunk(json!({}), Some(finish)),
        json!({"id": id, "object": "chat.completion.chunk", "choices": [], "usage": usage}),
    ]);
    chunks
}

fn responses(step: &Step, request: &Value) -> Vec<Value> {
    // Each is the whole item, what it lacks when it opens, and its own events.
    let mut items: Vec<(Value, Value, Vec<Value>)> = Vec::new();
    if let Some(thinking) = &step.thinking {
        let item = json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": thinking}],
            "encrypted_content": validity::signature(request)});
        let delta = json!({"type": "reasoning_summary_text.delta", "summary_index": 0, "delta": thinking});
        items.push((item, json!({"summary": [], "encrypted_content": null}), vec![delta]));
    }
    if !step.text.is_empty() {
        let part = |text: String| json!({"type": "output_text", "text": text, "annotations": []});
        let opening = json!({"type": "content_part.added", "content_index": 0, "part": part(String::new())});
        let delta = |text| json!({"type": "output_text.delta", "content_index": 0, "delta": text, "logprobs": []});
        let item = json!({"type": "message", "role": "assistant", "content": [part(step.text.concat())]});
        items.push((item, json!({"content": []}), [opening].into_iter().chain(step.text.iter().map(delta)).collect()));
    }
    for (id, name, input) in &step.calls {
        let item = json!({"type": "function_call", "call_id": call_id(id), "name": name, "arguments": input});
        let deltas = halves(input).map(|half| json!({"type": "function_call_arguments.delta", "delta": half}));
        items.push((item, json!({"arguments": ""}), deltas.into()));
    }
    let mut response = json!({"id": format!("resp_{}", new_id()), "object": "response", "output": []});
    let mut events = vec![json!({"type": "created", "response": response})];
    for (index, (mut item, emptied, deltas)) in items.into_iter().enumerate() {
        item["id"] = format!("item_{index}").into();
        let mut opened = item.clone();
        opened.as_object_mut().unwrap().extend(emptied.as_object().unwrap().clone());
        let (added, done) =
            (json!({"type": "output_item.added", "item": opened}), json!({"type": "output_item.done", "item": item}));
        for mut event in [added].into_iter().chain(deltas).chain([done]) {
            (event["output_index"], event["item_id"]) = (index.into(), item["id"].clone());
            events.push(event);
        }
        response["output"].as_array_mut().unwrap().push(item);
    }
    let [input, output, read, written] = step.usage.unwrap_or([100, 10, 0, 0]);
    response["usage"] = json!({"input_tokens": input + read + written, "output_tokens": output,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}});
    if let Some(stop) = step.stop {
        let reason = stop.replace("max_tokens", "max_output_tokens").replace("refusal", "content_filter");
        response["incomplete_details"] = json!({"reason": reason});
    }
    events.push(json!({"type": step.stop.map_or("completed", |_| "incomplete"), "response": response}));
    for (number, event) in events.iter_mut().enumerate() {
        event["type"] = format!("response.{}", event["type"].as_str().unwrap()).into();
        event["sequence_number"] = number.into();
    }
    events
}
