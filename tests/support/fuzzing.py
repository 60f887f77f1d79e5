"""How Hypothesis runs here, and strategies for input that is broken in the ways that hurt.

By default every run tries the same few examples. `--hypothesis-profile long` tries thirty times
as many, and new ones each time.
"""

import copy
import itertools
import json

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

USUAL_EXAMPLES = 60


def register_profiles():
    untimed = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
    settings.register_profile("usual", untimed, max_examples=USUAL_EXAMPLES, derandomize=True)
    settings.register_profile("long", untimed, max_examples=30 * USUAL_EXAMPLES, derandomize=False)
    settings.load_profile("usual")
    # It also draws literals out of whatever modules are loaded, so that even a derandomized test
    # would depend on those that ran before it. No setting turns that off.
    providers.HypothesisProvider._local_constants = providers.Constants()


def examples(usual):
    """So many by default, and in proportion under another profile."""
    return settings(max_examples=usual * settings().max_examples // USUAL_EXAMPLES)


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


ODD_VALUES = (
    *(None, True, 0, -1, 0.5, 2**63, -(2**63) - 1, 10**400, 1e308, float("inf"), float("nan")),
    *("", "x", "\0", "/\0", "\ud83d", "\x1b[2J", "1e999", "x" * 5_000),
    *([], [None], ["x"], [[]], [{}], {}, {"": None}, nested(150), nested(210), {"a": nested(210)}),
)
odd_values = st.sampled_from([json.dumps(one) for one in ODD_VALUES]).map(json.loads)


def made_of(*pieces, most=24):
    """Text in which the pieces that matter to a parser meet each other often."""
    return st.lists(st.sampled_from(pieces), max_size=most).map(pieces[0][:0].join)


@st.composite
def chunkings(draw, whole):
    """Any way to cut a text or bytes, with no empty chunk."""
    anywhere = st.sets(st.integers(0, len(whole)), max_size=12)
    cuts = sorted({0, len(whole), *draw(anywhere | st.just(range(len(whole))))})
    return [whole[start:end] for start, end in itertools.pairwise(cuts)]


def places_in(value, path=()):
    """The path to each value inside some JSON."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places_in(value[key], (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    value = copy.copy(value)
    value[path[0]] = replaced(value[path[0]], path[1:], new)
    return value


@st.composite
def spoiled(draw, frames):
    """Real frames, of which a few have one odd value, or are missing, doubled or out of order."""
    frames = json.loads(json.dumps(frames))  # A parser may change what it is given.
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(frames) - 1))
        harm = draw(st.sampled_from(["value"] * 5 + ["missing", "doubled", "moved"]))
        shallow = [path for path in places_in(frames[at]) if len(path) < 10]
        if harm == "value" and shallow:
            frames[at] = replaced(frames[at], draw(st.sampled_from(shallow)), draw(odd_values))
        elif harm == "missing" and len(frames) > 1:
            del frames[at]
        else:
            frame = frames[at] if harm == "doubled" else frames.pop(at)
            frames.insert(draw(st.integers(0, len(frames))), frame)
    return frames
