"""What can be told from the deployment's files, with the tools that read them."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from compose import ROOT, compose_config
from hosts import require


def test_compose_is_private_and_recovers():
    config = compose_config()
    services = config["services"]
    assert set(services) == {"head", "synth_worker", "trainer", "policy", "prometheus", "grafana"}
    assert config["networks"]["cluster"]["internal"]
    for name, service in services.items():
        assert service["restart"]
        assert service["healthcheck"]["test"]
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        if name not in ("prometheus", "grafana"):
            assert list(service["networks"]) == ["cluster"]
            assert int(service["shm_size"]) > 1_500_000_000
            assert "container_name" not in service, "it could not be scaled"
    assert not [key for key in services["grafana"]["environment"] if key.endswith("PASSWORD")]


def test_variables_choose_the_images_and_the_preset(tmp_path):
    config = compose_config(
        "deploy/compose.gpu.yml", UNLETTER_IMAGES=str(tmp_path), UNLETTER_PRESET="paper"
    )
    for name in ("trainer", "synth_worker"):
        (images,) = (v for v in config["services"][name]["volumes"] if v["target"] == "/images")
        assert (images["source"], images["read_only"]) == (str(tmp_path), True)
    assert config["services"]["trainer"]["environment"]["UNLETTER_PRESET"] == "paper"
    assert config["services"]["trainer"]["environment"]["UNLETTER_DEVICE"] == "cuda"
    assert [n for n, s in config["services"].items() if "nvidia" in str(s)] == ["trainer"]


CASES = {
    "running": ({"step": "0+9x60", "progress": "0.5x60"}, []),
    "stuck": ({"step": "7x60", "progress": "0.5x60"}, ["TrainingStalled"]),
    "dead": ({"step": "0+9x9 stale", "progress": "0.5x9 stale"}, ["TrainingStalled"]),
    "complete": ({"step": "0+9x9 stale", "progress": "0.5x8 1 stale"}, []),
    "diverged": ({"non_finite_loss": "0x8 1 stale"}, ["LossNotFinite"]),
}


@pytest.mark.parametrize(("series", "firing"), CASES.values(), ids=CASES)
def test_alerts_fire_when_they_should(series, firing, tmp_path):
    require("promtool")
    question = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "9m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
    }
    inputs = [{"series": f"unletter_{name}", "values": values} for name, values in series.items()]
    case = {"interval": "10s", "input_series": inputs, "promql_expr_test": [question]}
    rules = [str(ROOT / "deploy/prometheus/alerts.yml")]
    (tmp_path / "case.yml").write_text(yaml.dump({"rule_files": rules, "tests": [case]}))
    result = subprocess.run(
        ["promtool", "test", "rules", tmp_path / "case.yml"], capture_output=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_start_of_ray_goes_through_unletter():
    launcher = yaml.safe_load((ROOT / "deploy/ray/cluster.yaml").read_text())
    commands = launcher["head_start_ray_commands"] + launcher["worker_start_ray_commands"]
    assert all(command.startswith("unletter ray ") for command in commands)
    cluster = yaml.safe_load((ROOT / "deploy/kuberay/rayjob.yaml").read_text())["spec"][
        "rayClusterSpec"
    ]
    assert cluster["authOptions"] == {"mode": "token"}
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        assert (
            group["template"]["metadata"]["annotations"]["ray.io/overwrite-container-cmd"] == "true"
        )
        (container,) = group["template"]["spec"]["containers"]
        generated = f"ray start --resources={group['rayStartParams']['resources']}"
        script = container["args"][0].replace("exec unletter", "printf '%s\\n' unletter")
        words = subprocess.check_output(
            [*container["command"], script], env={"KUBERAY_GEN_RAY_START_CMD": generated}, text=True
        ).splitlines()
        assert words[:3] == ["unletter", "ray", "start"]
        assert yaml.safe_load(words[3].removeprefix("--resources=")).keys() & {
            "trainer",
            "synth_worker",
        }


def test_only_what_is_wrong_turns_a_figure_red():
    colours = {
        panel["title"]: [
            s["color"] for s in panel["fieldConfig"]["defaults"]["thresholds"]["steps"]
        ]
        for path in (ROOT / "deploy/grafana/dashboards").iterdir()
        for panel in json.loads(path.read_bytes())["panels"]
        if panel["type"] == "stat"
    }
    assert (colours["Step"], colours["Alerts firing"]) == (["text"], ["green", "red"])


def test_an_image_is_not_built_without_the_models_that_its_settings_need(tmp_path):
    offline = os.environ | {
        "HF_HOME": str(tmp_path),
        "HF_HUB_OFFLINE": "1",
        "UNLETTER_OCR_MODELS": "",
    }
    for settings, status in (("", 1), ('detector = "builtin"', 0)):
        (config := tmp_path / "train.toml").write_text(settings)
        line = [sys.executable, ROOT / "deploy/fetch_models.py", config, "default"]
        result = subprocess.run(line, env=offline, capture_output=True, text=True)
        assert (result.returncode, "cannot download" in result.stderr) == (status, bool(status))
