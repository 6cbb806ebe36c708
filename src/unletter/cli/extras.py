"""Commands that need an optional set of dependencies."""

from importlib.util import find_spec

from unletter.errors import UsageError

MODULES = {
    "serve": ("fastapi", "uvicorn", "python_multipart"),
    "train": (
        "torch",
        "onnx",
        "safetensors",
        "grpc_health",
        "msgpack",
        "fontTools",
        "ray",
        "threadpoolctl",
    ),
}


def require_extra(extra: str, command: str) -> None:
    if missing := [name for name in MODULES[extra] if not find_spec(name)]:
        raise UsageError(
            f"{command} needs the {extra} extra ({missing[0]} is missing): "
            f"run pip install '.[{extra}]' in unletter's checkout"
        )
