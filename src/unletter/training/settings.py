"""A training run's settings: one definition feeds the presets, the TOML file and the manual."""

import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from unletter.errors import UsageError
from unletter.finding import Detector
from unletter.models.presets import KINDS, Kind, Preset

Device = Literal["auto", "cpu", "cuda"]
StudyDetector = Literal[Detector, "none"]
DEFAULT_MINUTES = 10.0


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    preset: Preset = "default"
    """Which network to train, and the defaults of everything below."""
    steps: int | None = Field(None, ge=1)
    """The run's total length in steps."""
    minutes: float | None = Field(None, gt=0)
    """The run's total length in minutes of training; 10 if `steps` is not given either."""
    init: str | None = None
    """A model folder to start from, or `random`."""
    seed: int = Field(0, ge=0)
    """Seeds the first weights and every batch."""

    device: Device = "auto"
    """Where the trainer runs; `auto` takes a GPU if there is one."""
    workers: int | None = Field(None, ge=0)
    """Synthesis workers; 0 synthesises in the trainer's process, without Ray."""
    threads: int | None = Field(None, ge=1)
    """The trainer's CPU threads. While other programs keep the cores busy, 1 is much faster."""
    prefetch: int = Field(3, ge=1, le=64)
    """Batches in flight for each worker."""
    checkpoint_seconds: float = Field(60, gt=0)
    """Time between checkpoints."""
    metrics_port: int | None = Field(None, ge=1, le=65535)
    """Serve Prometheus metrics on this port."""
    metrics_host: str = "127.0.0.1"
    """The address that they are served on. They need no token, and hold no names or words."""
    compile: bool | None = None
    """Compile the losses with `torch.compile`; if not given, on a GPU only."""

    detector: StudyDetector = "auto"
    """Finds the text of images that come without boxes; `none` takes them to hold no text."""
    fonts: list[str] = []
    """Font files or folders, used in place of the system's."""
    icons: str | None = None
    """A folder of small pictures with transparency, to set beside new text as things that stay."""
    overlaid_text: list[str] = []
    """For a locator: those of the folders whose text was laid over the picture."""
    scene_text: list[str] = []
    """For a locator: those whose text is print on signs, products and clothes."""
    cache: str | None = None
    """The folder for studies of images; `RUN/studies` if not given."""
    whole_image: bool = False
    """Train on whole images, resized to `height` × `width`, and not on crops around new text."""
    height: int = Field(80, ge=48, le=2048, multiple_of=8)
    """A sample's height in pixels."""
    width: int = Field(128, ge=48, le=2048, multiple_of=8)
    """A sample's width in pixels."""
    new_images_per_batch: float = Field(0.1, gt=0)
    """How fast a run moves on through a large set of images."""
    images_in_memory: int = Field(192, ge=1)
    """How many of the latest images each worker keeps, and draws from."""
    reuse: int = Field(3, ge=1, le=64)
    """How often a batch is learnt from; mirrored and recoloured after the first time."""
    max_reuse: int = Field(8, ge=1, le=64)
    """How far `reuse` may rise while no fresh batch is ready."""
    lifted_share: float = Field(0.6, ge=0, le=1)
    """Of pairs that the policy does not draw: text lifted from your images, shadows and all."""
    pairs: str | None = None
    """A set of retouched pairs to learn from too, in any layout that `eval` reads."""
    pairs_share: float = Field(0.4, gt=0, le=1)
    """Of pairs that the policy does not draw: those cut from `pairs`."""
    held_out: int = Field(16, ge=1, le=1024)
    """The most images that are kept from training to check the result on; 15% otherwise."""
    validation_pairs: int = Field(192, ge=1, le=4096)
    """Fixed samples, made on those images, that are scored at each checkpoint."""

    batch_size: int = Field(16, ge=2, le=4096)
    """Samples in a step."""
    micro_batch: int = Field(4096, ge=1)
    """Samples that go through the network at once, which bounds memory."""
    optimiser: Literal["muon", "adam"] = "muon"
    """`muon`: Muon on inner convolutions, with warm-up and decay. `adam`: the paper's, constant."""
    learning_rate: float = Field(4e-3, gt=0)
    """The network's peak learning rate."""
    fine_tuning_share: float = Field(0.2, gt=0, le=1)
    """The share of `learning_rate` used by a `muon` run that starts from a trained model."""
    whole_backbone: bool = False
    """For a locator: train its first layers and depthwise kernels too, which is slow on a CPU."""
    discriminator_learning_rate: float = Field(1e-5, gt=0)
    """For the local-global discriminator."""

    reconstruction_weight: float = Field(10, ge=0)
    """L1 of the refined image."""
    coarse_weights: list[float] = []
    """L1 of the coarse images, full size first."""
    log_error_weight: float = Field(0.12, ge=0)
    """The logarithm of each sample's square error, which punishes specks and faint ghosts."""
    mask_weight: float = Field(3, ge=0)
    """The loss on where the ink is, and on its opacity."""
    triplet_weight: float = Field(0, ge=0)
    """The triplet erasure loss."""
    adversarial_weight: float = Field(0, ge=0)
    """The local-global discriminator's loss."""
    perceptual_weight: float = Field(0, ge=0)
    """The perceptual loss, which needs VGG-16."""
    style_weight: float = Field(0, ge=0)
    """The style loss, which needs VGG-16."""

    policy_share: float = Field(0.25, ge=0, le=1)
    """The share of pairs whose style the policy draws; the rest are drawn at random."""
    plainness: float = Field(0.6, ge=0, le=1)
    """How much random styles lean to sharp, opaque, straight, rendered text; 0 is uniform."""
    styles: Literal["all", "basic", "basic+replication"] = "all"
    """What random styles may use; the last two are the baselines of the paper's Table 4."""
    policy_state: Literal["statistics", "vgg", "none"] = "statistics"
    """What the policy sees of an image: statistics of its look, VGG-16's logits, or nothing."""
    policy_every: int = Field(8, ge=1)
    """Fresh batches between updates of the policy."""
    policy_samples: int = Field(100, ge=2)
    """How many of the newest rewards an update uses."""
    policy_learning_rate: float = Field(1e-3, gt=0)
    """For the policy's Adam."""
    entropy_bonus: float = Field(1.5, ge=0)
    """Keeps the policy's styles varied; it is on the scale of the two weights below."""
    realism_weight: float = Field(10, ge=0)
    """α1 of Eq. 8."""
    realism_by_mechanism: bool = False
    """Rank copies and rendered text apart for realism, so that copies do not win by being real."""
    difficulty_weight: float = Field(1, ge=0)
    """α2 of Eq. 8."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.steps and self.minutes:
            raise ValueError("give steps or minutes, not both")
        if self.pairs and not self.erases:
            raise ValueError(f"the {self.preset} preset does not learn from pairs")
        if self.height % (multiple := self.kind.side_multiple) or self.width % multiple:
            raise ValueError(
                f"height and width must be multiples of {multiple} for the {self.preset} preset"
            )
        return self

    @property
    def kind(self) -> Kind:
        return KINDS[self.preset]

    @property
    def erases(self) -> bool:
        return self.kind.role == "eraser"

    @property
    def lifts(self) -> bool:
        return self.erases and self.lifted_share > 0

    @property
    def uses_policy(self) -> bool:
        return self.erases and self.policy_share > 0

    @property
    def uses_vgg_losses(self) -> bool:
        return self.perceptual_weight > 0 or self.style_weight > 0

    def progress(self, step: int, seconds: float) -> float:
        """How much of the run is done, from 0 to 1."""
        done = step / self.steps if self.steps else seconds / 60 / (self.minutes or DEFAULT_MINUTES)
        return min(1.0, done)


def starting_point(settings: Settings) -> Path | None:
    """The model that a new run starts from; None for random weights."""
    if settings.init is None:
        return settings.kind.shipped
    return None if settings.init == "random" else Path(settings.init)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"{path} is not UTF-8 TOML: {error}") from error


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """The preset, overridden by the file, overridden by the flags that are not None."""
    chosen = _read_toml(config) if config else {}
    flags = {name: value for name, value in flags.items() if value is not None}
    if flags.keys() & {"steps", "minutes"}:
        chosen |= {"steps": None, "minutes": None}
    chosen |= flags
    kind = next((kind for name, kind in KINDS.items() if name == chosen.get("preset")), None)
    try:
        return Settings(**(kind.defaults if kind else {}) | chosen)
    except ValidationError as error:
        first = error.errors()[0]
        reason = "no such setting" if first["type"] == "extra_forbidden" else first["msg"]
        name = "".join(f" {part}" for part in first["loc"][:1])
        raise UsageError(f"wrong setting{name}: {reason.removeprefix('Value error, ')}") from error
