"""Writes the model catalog and its notice. Run it through scripts/refresh-catalog.

Usage: catalog.py LITELLM_WHEEL OUTPUT_DIRECTORY

Prices come from genai-prices and limits from LiteLLM, which alone has Qwen. Each line of
models.jsonl is one model. Its prices are USD a million tokens; the first entry has no condition,
and the last entry whose conditions all hold prices the whole request.
"""

import importlib
import importlib.metadata
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Each provider of genai-prices, with the prefixes of its models in LiteLLM. The first to list an id keeps it.
MAKERS = {
    "anthropic": [""],
    "openai": [""],
    "google": ["gemini/", ""],
    "deepseek": ["deepseek/", ""],
    "minimax": ["minimax/"],
}
# Each rate, with its names in genai-prices and in LiteLLM.
RATES = {
    "input": ("input_mtok", "input_cost_per_token"),
    "output": ("output_mtok", "output_cost_per_token"),
    "cache_read": ("cache_read_mtok", "cache_read_input_token_cost"),
    "cache_write": ("cache_write_mtok", "cache_creation_input_token_cost"),
}
# genai-prices does not say what a model is for, and LiteLLM does not know every model.
NOT_CHAT = re.compile(
    r":batch|^ft:|\.ft-|^(text-)?(ada|babbage|curie|davinci)|turbo-instruct|nano-banana|gemini-omni"
    r"|\b(audio|image|embed|embedding|tts|asr|realtime|live|transcribe|whisper|moderation|lyria)\b"
)


def known(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def number(value: Any) -> int | float:
    rounded = round(float(value), 9)
    return int(rounded) if rounded.is_integer() else rounded


def spellings(clause: Any) -> Iterator[str]:
    """The ids that a match clause names exactly."""
    if hasattr(clause, "equals"):
        yield clause.equals
    for inner in getattr(clause, "or_", []):
        yield from spellings(inner)


def rate_above(rate: Any, threshold: int) -> int | float:
    reached = [tier.price for tier in getattr(rate, "tiers", []) if tier.start <= threshold]
    return number(reached[-1] if reached else getattr(rate, "base", rate))


def tiers(price: Any, conditions: Json) -> list[Json]:
    """One entry for each size of input at which any rate changes."""
    rates = known({name: getattr(price, key) for name, (key, _) in RATES.items()})
    thresholds = {0} | {tier.start for rate in rates.values() for tier in getattr(rate, "tiers", [])}
    return [
        known({"above": threshold or None})
        | conditions
        | {name: rate_above(rate, threshold) for name, rate in rates.items()}
        for threshold in sorted(thresholds)
    ]


def peak_days(listing: Json) -> list[int] | None:
    """The days that have peak hours, if some have none. Only LiteLLM records this."""
    windows = listing.get("off_peak_pricing", {}).get("windows", [])
    quiet = {day for window in windows if window["hours_utc"] == "00:00-00:00" for day in window["weekdays"]}
    return [day for day in range(1, 8) if day not in quiet] if quiet else None


def genai_prices(model: Any, listing: Json) -> list[Json]:
    if not isinstance(model.prices, list):
        return tiers(model.prices, {})
    entries: list[Json] = []
    for conditional in model.prices:
        when = conditional.constraint
        if hasattr(when, "start_time"):
            hours = [f"{when.start_time:%H:%M}", f"{when.end_time:%H:%M}"]
            entries += tiers(conditional.prices, known({"hours_utc": hours, "weekdays": peak_days(listing)}))
        elif when is not None and when.start_date > datetime.now(UTC).date():
            entries += tiers(conditional.prices, {"from": when.start_date.isoformat()})
        else:
            # This price always holds from now on, so no earlier one can apply again.
            entries = tiers(conditional.prices, {})
    return entries


def litellm_prices(listing: Json) -> list[Json]:
    return [
        known({"above": int(tier.get("range", [0])[0]) or None})
        | {name: number(tier[key] * 1e6) for name, (_, key) in RATES.items() if key in tier}
        for tier in listing.get("tiered_pricing", [listing])
    ]


def row(model_id: str, listing: Json, prices: list[Json], context_window: int | None = None) -> Iterator[Json]:
    """The catalog's line for a model, or nothing unless it is a priced chat model."""
    is_chat = listing.get("mode", "chat") in ("chat", "responses") and not NOT_CHAT.search(model_id.lower())
    if not (is_chat and prices and all("input" in entry and "output" in entry for entry in prices)):
        return
    if not prices[0].keys() <= RATES.keys():
        sys.exit(f"{model_id}: the first price has a condition")
    limits = {
        "context_window": listing.get("max_input_tokens") or context_window,
        "max_output_tokens": listing.get("max_output_tokens"),
    }
    yield {"id": model_id} | {name: int(limit) for name, limit in limits.items() if limit} | {"prices": prices}


def provider_rows(provider: Any, prefixes: list[str], litellm: Json) -> Iterator[Json]:
    for model in provider.models:
        ids = [model.id, *spellings(model.match)]
        for model_id in ids:
            if provider.id == "google" and not model_id.startswith("gemini-"):
                continue
            # Ids that share a price need not share limits (gpt-5, gpt-5-chat), unless they differ only in case.
            names = [model_id, *(name for name in ids if name.lower() == model_id.lower())]
            keys = [prefix + name for name in names for prefix in prefixes]
            listing: Json = next((litellm[key] for key in keys if key in litellm), {})
            yield from row(model_id, listing, genai_prices(model, listing), model.context_window)


def rows(litellm: Json) -> Iterator[Json]:
    # Imported by name, so that type checks need not install it.
    providers = {provider.id: provider for provider in importlib.import_module("genai_prices.data").providers}
    for maker, prefixes in MAKERS.items():
        yield from provider_rows(providers[maker], prefixes, litellm)
    for key, listing in sorted(litellm.items()):
        # Usage does not split thinking from the answer, so two rates for output cannot be billed exactly.
        rates = [listing, *listing.get("tiered_pricing", [])]
        has_one_rate = all(
            rate.get("output_cost_per_reasoning_token") in (None, rate.get("output_cost_per_token")) for rate in rates
        )
        if key.startswith("dashscope/qwen") and has_one_rate:
            yield from row(key.removeprefix("dashscope/"), listing, litellm_prices(listing))
    yield from provider_rows(providers["openrouter"], ["openrouter/"], litellm)


def notice(wheel: zipfile.ZipFile) -> str:
    genai = importlib.metadata.distribution("genai-prices")
    genai_license = genai.read_text("licenses/LICENSE")
    if genai_license is None:
        sys.exit("genai-prices no longer ships licenses/LICENSE")
    version = Path(str(wheel.filename)).name.split("-")[1]
    litellm_license = wheel.read(f"litellm-{version}.dist-info/licenses/LICENSE").decode()
    return (
        "scripts/refresh-catalog generates models.jsonl and this file from two sources.\n\n"
        f"== Prices: genai-prices {genai.version}, https://github.com/pydantic/genai-prices ==\n\n"
        f"{genai_license.strip()}\n\n"
        f"== Limits, peak days and Qwen's prices: LiteLLM {version}, https://github.com/BerriAI/litellm ==\n\n"
        f"{litellm_license.strip()}\n"
    )


def main() -> None:
    wheel_path, directory = map(Path, sys.argv[1:])
    with zipfile.ZipFile(wheel_path) as wheel:
        litellm = json.loads(wheel.read("litellm/model_prices_and_context_window_backup.json"))
        credit = notice(wheel)
    lines: dict[str, str] = {}
    for model in rows(litellm):
        lines.setdefault(model["id"], json.dumps(model, separators=(",", ":")) + "\n")
    (directory / "models.jsonl").write_text("".join(lines.values()), encoding="utf-8")
    (directory / "NOTICE").write_text(credit, encoding="utf-8")
    print(f"wrote {len(lines)} models")


if __name__ == "__main__":
    main()
