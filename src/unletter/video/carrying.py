"""Filling holes with the ground that other frames show, or that was made up once for them all.

Each pixel is carried along the flow with its doubt, in levels: 0 where a frame shows it, and more
with each step that explains the hole's rim badly. A sweep forwards guesses afresh where the doubt
has passed that of a guess. A sweep backwards brings what later frames know better.
"""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from unletter.formats.moment import Moment
from unletter.imaging.pixels import blended, dilated, distance_to, halved, interpolated
from unletter.imaging.regions import Box, Region, region_mask
from unletter.video.flow import Flow

UNKNOWN, NOISE = 200.0, 1.5
DOUBT_PER_STEP, DOUBT_PER_MISFIT = 0.02, 0.15
RIM, COARSE = 8, 4
FRAMES_PER_GUESS, LEAST_GUESSED, COST_OF_A_GUESS = 12, 100, 8000
"""Guesses are slow, so they may cover a hole only this often. The other two are in pixels."""
EASING_FRAMES = 8
CURVE = np.array([[0.0238, -0.159, 0.6115, -1.8874, 2.8222, -1.8874, 0.6115, -0.159, 0.0238]])
OFF_CENTRE = 0.2255
"""Fitted by least squares, so that a step keeps waves down to 3 pixels long and raises none."""


class Guess(Protocol):
    def __call__(
        self, index: int, area: Box, picture: np.ndarray, hole: np.ndarray, is_whole: bool
    ) -> np.ndarray:
        """That frame's picture of the area, with all of its hole or a part filled from itself."""


class Carried(NamedTuple):
    """The frame before those that are to be filled, as it was written."""

    moment: Moment
    hole: np.ndarray
    doubt: np.ndarray
    """These two are as large as the frame."""


def _inward(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What the `known` pixels hold, spread smoothly over the others."""
    weighted = values * known if values.ndim == 2 else values * cv2.merge([known] * 4)
    weights, sums = (halved(halved(plane)) for plane in (known, weighted))
    small = interpolated(np.atleast_3d(sums) / (weights[..., None] + 1e-6), weights)
    return cv2.resize(small, known.shape[::-1])


def _lost_detail(green: np.ndarray, places: np.ndarray) -> np.ndarray:
    """What a spline adds to a linear step. Repeated, that is a blur, and a cubic one makes stripes.

    It is as exact as Lanczos's, in a fraction of the time.
    """
    x, y = cv2.split(places)

    def along(kernel: np.ndarray, own: np.ndarray) -> np.ndarray:
        part = own - np.floor(own)
        nearer = own + (OFF_CENTRE - 1) * (part - 0.5)
        curve = cv2.filter2D(green, -1, kernel, borderType=cv2.BORDER_REPLICATE)
        at = (nearer, y) if own is x else (x, nearer)
        curve = cv2.remap(curve, *at, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return part * (1 - part) * curve

    return along(CURVE, x) + along(CURVE.T, y)


def _stepped(
    source: np.ndarray, places: np.ndarray, own: np.ndarray, hole: np.ndarray
) -> np.ndarray:
    """(H, W, 4), colours and doubt: `source` from its `places`, fitted to the rim of `own`."""
    moved = cv2.remap(source, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    doubt = cv2.extractChannel(moved, 3)
    doubt[cv2.inRange(places, (-1, -1), source.shape[1::-1]) == 0] = UNKNOWN
    detail = _lost_detail(cv2.extractChannel(source, 1), places)
    moved += cv2.cvtColor(detail * (hole > 0), cv2.COLOR_GRAY2RGBA)
    misfit = own - moved
    misfit[..., 3] = np.abs(misfit[..., 1])
    inside = _inward(misfit, (hole == 0) / (1 + doubt))
    moved += inside
    moved[..., 3] = doubt + DOUBT_PER_STEP + DOUBT_PER_MISFIT * (inside[..., 3] - NOISE).clip(0)
    return moved


def _doubt_of_a_guess(own: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """As much as the ground around the hole varies, and less near its edge."""
    known, bright = (hole == 0).astype(np.float32), own[..., 1].copy()
    smooth = cv2.blur(bright * known, (31, 31)) / (cv2.blur(known, (31, 31)) + 1e-3)
    varied = _inward(np.abs(bright - smooth), known)
    return 2 + np.minimum(1, 0.3 + distance_to(known) / 10) * varied


def _share(doubt: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The weight of the one whose doubt is `other`. Their errors are alike, so one mostly wins."""
    return 1 / (1 + cv2.pow((other + 0.3) / (doubt + 0.3), 4))


class Carrier:
    """For one area of consecutive frames of one shot. `holes` are as large as the area."""

    def __init__(
        self,
        moments: Sequence[Moment],
        holes: Sequence[np.ndarray],
        area: Box,
        before: Carried | None,
        flow_scale: float,
        held: Sequence[Sequence[Region]],
    ):
        """`held` has each frame's text that stays. It is no ground to carry."""
        self._held = held
        self._moments, self._holes, self._area = list(moments), list(holes), area
        self._flow, self._flows = Flow(area, flow_scale), dict[int, Future[np.ndarray]]()
        self._before, self._states = before, dict[int, np.ndarray]()
        if before:  # last in the lists, so that it has the index -1
            self._moments.append(before.moment)
            self._holes.append(before.hole[area.slices])
        self._holed = [index for index, hole in enumerate(holes) if cv2.countNonZero(hole)]
        self._count = len(moments)

    def filled(self, guess: Guess) -> dict[int, np.ndarray]:
        """For each frame that has a hole, the area as (H, W, 4) colours and doubt."""
        first = 0 if self._before else 1
        needed = {
            n for index in self._holed for n in (index, index + 1) if first <= n < self._count
        }
        with ThreadPoolExecutor(1) as beside:
            self._flows = {index: beside.submit(self._flow_into, index) for index in sorted(needed)}
            self._sweep_forwards(guess)
            self._sweep_backwards()
        return self._states

    def _state(self, index: int) -> np.ndarray:
        if index in self._states:
            return self._states[index]
        state = cv2.cvtColor(self._moments[index].view(self._area), cv2.COLOR_RGB2RGBA)
        state[..., 3] = self._before.doubt[self._area.slices] if self._before and index < 0 else 0
        if index >= 0 and self._held[index]:
            state[region_mask(self._held[index], self._area) > 0, 3] = UNKNOWN
        return state

    def _flow_into(self, index: int) -> np.ndarray:
        greys = self._moments[index - 1].grey, self._moments[index].grey
        return self._flow.between(*greys, self._holes[index - 1] | self._holes[index])

    def _part(self, index: int) -> Box:
        return Box.of_mask(hole := self._holes[index]).grown(RIM).within(Box.of(hole))

    def _sweep_forwards(self, guess: Guess) -> None:
        credit = 0.0
        for index in self._holed:
            state, part = self._state(index), self._part(index)
            own, hole = state[part.slices], self._holes[index][part.slices]
            if index or self._before:
                places = self._flow.places(self._flows[index].result(), part)
                cv2.copyTo(_stepped(self._state(index - 1), places, own, hole), hole, own)
            else:
                own[hole > 0] = UNKNOWN
            self._states[index], size, carried = (
                state,
                cv2.countNonZero(hole),
                own[..., 3] * (hole > 0),
            )
            credit = min(credit + size / FRAMES_PER_GUESS, size)
            is_lost = bool(np.count_nonzero(carried > UNKNOWN / 2) > 0.1 * size)
            if not is_lost and (credit <= 0 or carried.max() < 3):
                continue
            doubt = _doubt_of_a_guess(own, hole)
            wanted = cv2.compare(carried, 1.3 * doubt, cv2.CMP_GT)
            wanted = cv2.morphologyEx(wanted, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
            if is_lost or cv2.countNonZero(wanted) > LEAST_GUESSED:
                again = np.zeros_like(self._holes[index])
                again[part.slices] = wanted = hole if is_lost else dilated(wanted, RIM) & hole
                fresh = guess(index, self._area, state[..., :3], again, is_lost)[part.slices]
                share = _share(carried, doubt) * (wanted > 0)
                own[:] = blended(own.copy(), np.dstack([fresh, doubt]), share)
                parts = cv2.connectedComponents(dilated(wanted, RIM))[0] - 1
                credit -= 0 if is_lost else cv2.countNonZero(wanted) + parts * COST_OF_A_GUESS
            else:
                credit -= COST_OF_A_GUESS

    def _sweep_backwards(self) -> None:
        # The frame before these is written already, so what it lacked may only come in slowly.
        easing = EASING_FRAMES if self._before and self._holes[-1].any() else 1
        for index in (index for index in reversed(self._holed) if index < self._count - 1):
            part = self._part(index)
            own, hole = self._states[index][part.slices], self._holes[index][part.slices]
            places = self._flow.places(-self._flows[index + 1].result(), part)
            source, few = self._state(index + 1), np.s_[::COARSE, ::COARSE]
            doubts = cv2.remap(source, places[few], None, cv2.INTER_NEAREST)[..., 3]
            if np.count_nonzero(own[few][..., 3] > doubts + 0.5) * COARSE**2 < LEAST_GUESSED:
                continue
            later = _stepped(source, places, own, hole)
            share = _share(own[..., 3], later[..., 3]) * (hole > 0) * min(1, (index + 1) / easing)
            own[:] = blended(own.copy(), later, share)
