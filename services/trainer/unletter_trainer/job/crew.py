"""The three services as Ray actors: placed on the nodes there are, and replaced when they die.

The job does this itself. Ray's own restarts would give a policy without its state, and could not
follow nodes that join and leave.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import psutil
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from unletter.errors import UnletterError, UsageError
from unletter.runtime.cluster import unseen, user_errors
from unletter.runtime.console import say
from unletter.training.rpc.client import Endpoint
from unletter.training.settings import Settings
from unletter_policy.actor import PolicyActor
from unletter_synth.actor import SynthActor
from unletter_synth.material.source_list import Material
from unletter_trainer.actor import DEATHS, TrainerActor
from unletter_trainer.job.placement import Node, Service, node_for, worker_slots
from unletter_trainer.run_folder import POLICY, RunFolder
from unletter_trainer.status import Status

MAX_DEATHS_WITHOUT_PROGRESS = 5
SILENT_WAIT_S = 60
ENVIRONMENTS = {
    # Or glibc gives each step's tensors back to the kernel, and they are faulted in again.
    "trainer": {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)},
}


@dataclass
class Member:
    service: Service
    node: Node
    actor: Any
    call: Any
    """The one that is under way; its failure is how a death shows."""
    ready: bool = False
    """Whether it has answered, and can see the files that it needs."""
    machine: float | None = None
    """When its machine booted. Containers that are nodes of their own can share one."""


class Crew:
    def __init__(self, material: Material, settings: Settings, run: RunFolder):
        self._material, self._settings, self._run = material, settings, run
        self.members: dict[str, Member] = {}
        self._policy_state = run.checkpoint_file(POLICY)
        self._endpoint: Endpoint | None = None
        self._uses_gpu = False
        """By the trainer's own word: Ray counts a GPU that torch cannot use too."""
        self._blind: dict[str, str] = {}
        self._restarts: Counter[str] = Counter()
        self._deaths: Counter[str] = Counter()
        self._furthest, self._whole_at, self._awaited = -1, time.monotonic(), set[str]()
        if settings.device == "cuda" and not ray.cluster_resources().get("GPU"):
            raise UsageError("--device cuda was asked for, but the cluster has no GPU")

    def _nodes(self) -> list[Node]:
        """This process's own comes first."""
        own = ray.get_runtime_context().get_node_id()
        alive = (n for n in ray.nodes() if n["Alive"])
        nodes = (Node(n["NodeID"], n["NodeManagerAddress"], n["Resources"]) for n in alive)
        return sorted(nodes, key=lambda node: (node.id != own, node.name, node.id))

    def _needs(self, service: Service) -> list[list[Path]]:
        images = self._material.images
        first = [images[index].path for index in range(min(20, len(images)))]
        folders = [[Path(place)] for place in self._settings.fonts] + [first] * bool(first)
        inputs = [self._run.scratch]
        return {"policy": [], "trainer": [inputs], "synth_worker": [inputs, *folders]}[service]

    def _start(self, name: str, service: Service, node: Node) -> None:
        settings, run = self._settings, self._run
        kind, *arguments = {
            "policy": (PolicyActor, settings, self._policy_state),
            "trainer": (TrainerActor, settings, run),
            "synth_worker": (SynthActor, self._material, settings, run.cache(settings)),
        }[service]
        actor: Any = ray.remote(cast(Any, kind)).options(
            num_cpus=0,  # three kinds of actor on two cores would wait for each other
            num_gpus=int(service == "trainer" and self._on_gpu(node)),
            scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False),
            runtime_env={"env_vars": ENVIRONMENTS.get(service, {})},
        )
        started = actor.remote(*arguments)
        look = started.__ray_call__.remote(
            lambda _, needs: (psutil.boot_time(), unseen(needs)), self._needs(service)
        )
        self.members[name] = Member(service, node, started, look)

    def _on_gpu(self, node: Node | None) -> bool:
        return bool(node and node.has("GPU") and self._settings.device != "cpu")

    def _place(self) -> None:
        everywhere = self._nodes()
        nodes = [
            n if n.id not in self._blind else Node(n.id, n.name, {"head": n.has("head")})
            for n in everywhere
        ]
        wants_gpu = self._settings.device != "cpu"
        if "trainer" not in self.members and (node := node_for("trainer", nodes, wants_gpu)):
            self._start("trainer", "trainer", node)
        lacks_policy = self._settings.uses_policy and "policy" not in self.members
        if lacks_policy and (node := node_for("policy", nodes, wants_gpu=False)):
            self._start("policy", "policy", node)
        own = self.members["trainer"].node if "trainer" in self.members else None
        slots = worker_slots(
            nodes, self._settings.workers, own, self._on_gpu(own) and self._uses_gpu
        )
        if not slots and (blind := [self._blind[n.id] for n in everywhere if n.id in self._blind]):
            raise UsageError(blind[0])
        wanted = {f"{node.name} {node.id[:4]} #{number}": node for node, number in slots}
        for name in self._named("synth_worker").keys() - wanted.keys():
            self._dismiss(name)
        for name in wanted.keys() - self.members.keys():
            self._start(name, "synth_worker", wanted[name])

    def _named(self, service: Service) -> dict[str, Member]:
        return {name: m for name, m in self.members.items() if m.service == service}

    def _dismiss(self, name: str) -> None:
        ray.kill(self.members.pop(name).actor)
        if name == "policy":
            self._endpoint = None

    def _answer(self, name: str, patience_s: float | None = 0) -> Any:
        """The member's answer to its call; None if there is none yet, or it has died."""
        member = self.members[name]
        if not ray.wait([member.call], timeout=patience_s)[0]:
            return None
        call, member.call = member.call, None
        try:
            with user_errors():
                return ray.get(call)
        except (*DEATHS, ray.exceptions.ActorUnschedulableError) as error:
            self._dismiss(name)
            self._restarts[member.service] += 1
            self._deaths[name] += 1
            what = f"the {member.service.replace('_', ' ')} on {member.node.name}"
            if self._deaths[name] >= MAX_DEATHS_WITHOUT_PROGRESS:
                reason = str(error).strip().splitlines()[-1]
                raise UnletterError(
                    f"{what} keeps dying ({reason}); run the same command to resume"
                ) from error
            say(f"{what} was lost; starting another")
            return None

    def _admit(self, name: str, machine: float, missing: list[Path]) -> None:
        member = self.members[name]
        member.ready, member.machine = not missing, machine
        if missing:
            problem = f"the node {member.node.name} cannot see {missing[0]}; it needs a shared path"
            if member.service == "trainer":
                raise UsageError(problem)
            if member.node.id not in self._blind:
                say(f"{problem}, so it gets no worker")
            self._blind[member.node.id] = problem
            self._dismiss(name)

    def _look_after(self) -> None:
        for name, member in list(self.members.items()):
            if name == "trainer" and member.ready:
                continue
            answer = self._answer(name) if member.call else None
            if answer is not None and not member.ready:
                self._admit(name, *answer)
            elif answer and name == "policy":
                self._endpoint, state = answer
                self._policy_state = state or self._policy_state
            if name in self.members and name != "trainer" and not member.call:
                probe = member.actor.latest if name == "policy" else member.actor.__ray_ready__
                member.call = probe.remote()
        self._place()
        self._say_what_is_missing()

    def _say_what_is_missing(self) -> None:
        missing = {"trainer", "synth_worker"} - {
            m.service for m in self.members.values() if m.ready
        }
        if not missing:
            self._whole_at, self._awaited = time.monotonic(), set()
        elif time.monotonic() - self._whole_at > SILENT_WAIT_S and missing != self._awaited:
            say(f"waiting for a node to run on: {', '.join(sorted(missing))}")
            self._awaited = missing

    def _ask_trainer(self, call: Callable[[Any], Any], patience_s: float | None) -> Status | None:
        trainer = self.members.get("trainer")
        if not (trainer and trainer.ready):
            return None
        trainer.call = trainer.call or call(trainer.actor)
        status = self._answer("trainer", patience_s)
        if status:
            self._uses_gpu = status.on_gpu
            if status.position.step > self._furthest:
                self._furthest = status.position.step
                self._deaths.clear()
            status.activity.restarts, self._restarts = self._restarts, Counter()
            status.workers = sum(m.ready for m in self._named("synth_worker").values())
        return status

    def _advance_call(self, trainer: Any, seconds: float) -> Any:
        workers = {m.actor: name for name, m in self._named("synth_worker").items() if m.ready}
        machine = self.members["trainer"].machine
        neighbours = sum(m.machine == machine for m in self._named("synth_worker").values())
        if self._furthest <= 0 and "policy" in self.members and not self._endpoint:
            workers = {}  # a short run would be over before its policy had started
        return trainer.advance.remote(seconds, workers, self._endpoint, neighbours)

    def advance(self, seconds: float) -> Status | None:
        """None while the trainer is starting, or busy with a long step."""
        started = time.monotonic()
        if (trainer := self.members.get("trainer")) and trainer.ready and not trainer.call:
            trainer.call = self._advance_call(trainer.actor, seconds)  # first: it must not idle
        self._look_after()
        status = self._ask_trainer(lambda actor: self._advance_call(actor, seconds), 2 * seconds)
        time.sleep(max(0, started + 0.1 - time.monotonic()))
        return status

    def finish(self) -> Status | None:
        """None if there is no trainer to ask."""
        if (trainer := self.members.get("trainer")) and trainer.ready and trainer.call:
            self._answer("trainer", None)
        return self._ask_trainer(lambda actor: actor.finish.remote(), None)
