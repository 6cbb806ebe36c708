"""Between the services' own types and the wire's."""

import numpy as np

from unletter.training.batches import Draw, Reward
from unletter.training.rpc import policy_pb2 as wire
from unletter.training.style import Style

MAX_MESSAGE_BYTES = 32 * 2**20


def authorisation(token: str) -> tuple[str, str]:
    return "authorization", f"Bearer {token}"


def draw_message(draw: Draw) -> wire.Draw:
    return wire.Draw(
        image=wire.Image(state=draw.state.tolist(), can_replicate=draw.can_replicate),
        style=draw.style,
        log_probability=draw.log_probability,
        policy_version=draw.policy_version,
    )


def read_draw(message: wire.Draw) -> Draw:
    if len(message.style) != len(Style._fields):
        raise ValueError(f"a style has {len(Style._fields)} elements")
    state = np.array(message.image.state, np.float32)
    return Draw(
        Style(*message.style),
        state,
        message.image.can_replicate,
        message.log_probability,
        message.policy_version,
    )


def reward_message(reward: Reward) -> wire.Reward:
    return wire.Reward(
        draw=draw_message(reward.draw), difficulty=reward.difficulty, realism=reward.realism
    )


def read_reward(message: wire.Reward) -> Reward:
    realism = message.realism if message.HasField("realism") else None
    return Reward(read_draw(message.draw), message.difficulty, realism)
