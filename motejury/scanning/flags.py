"""Settings as they are written on the command line."""

from collections.abc import Iterable
from dataclasses import replace

from motejury_node.detector import ChannelType
from motejury_node.errors import UserError
from motejury_node.reporting import Limit, parse_limit


def parse_limits(texts: Iterable[str]) -> dict[str, Limit]:
    """`temperature<0` and `temperature>35` make one limit with both bounds."""
    limits: dict[str, Limit] = {}
    for channel, limit in map(parse_limit, texts):
        if earlier := limits.get(channel):
            if None not in (earlier.low, limit.low) or None not in (earlier.high, limit.high):
                raise UserError(f"{channel!r} can have one low limit and one high limit")
            limit = replace(earlier, high=limit.high) if limit.low is None else replace(earlier, low=limit.low)
        limits[channel] = limit
    return limits


def parse_channel_types(texts: Iterable[str]) -> dict[str, ChannelType]:
    return dict(map(_parse_channel_type, texts))


def _parse_channel_type(text: str) -> tuple[str, ChannelType]:
    channel, _, rest = text.partition("=")
    nature, *details = rest.split(",")
    try:
        numbers = [(name.strip(), float(number)) for name, number in (detail.split("=") for detail in details)]
        if not nature or "=" in nature or any(name not in ("low", "high", "code", "turn") for name, _ in numbers):
            raise ValueError(text)
    except ValueError:
        example = "dd=circular or level=continuous,low=0,high=500,code=999"
        raise UserError(f"cannot read --type {text!r}: write it like {example}") from None
    given = dict(numbers)
    codes = tuple(number for name, number in numbers if name == "code")
    nature = nature.strip().lower().replace("-", "_")
    return channel.strip(), ChannelType(nature, given.get("low"), given.get("high"), codes, given.get("turn", 360.0))
