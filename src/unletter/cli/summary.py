"""What `erase` says of each file and of the run, and its status. It never quotes a picture."""

from collections import Counter
from pathlib import Path

from unletter.bulk.report import Record, place_of, secrets_in
from unletter.runtime.console import say

FAILED, IN_DOUBT = 1, 3
MOST_PLACES = 5


class Summary:
    def __init__(self, is_dry: bool, redacts: bool, spares_signs: bool):
        """The last says whether a video's signs stay."""
        self._spares_signs = spares_signs
        self._went, self._redacts = "outlined" if is_dry else "erased", redacts
        self._files, self._secrets = Counter[str](), Counter[str]()

    def add(self, record: Record) -> None:
        self._files["skipped" if record.get("skipped") else record["status"]] += 1
        if record["status"] == "failed":
            say(f"{record['input']}: {record['error']}")
            return
        frames, name = record["frames"], record["output"]
        self._secrets += secrets_in(box for frame in frames for box in frame["erased"])
        kept = (box for frame in frames for box in frame["kept"] if "start" in box)
        if self._spares_signs and (signs := sum(box["kind"] == "scene" for box in kept)):
            stay = "1 line in the scene stays" if signs == 1 else f"{signs} lines in the scene stay"
            say(f"{name}: {stay}; --all-text erases such text too")
        places = [(frame["frame"], box) for frame in frames for box in frame["remaining"]]
        if places and self._redacts:
            self._files["in doubt"] += 1
            for number, box in places[:MOST_PLACES]:
                what = f"{box['secret']} still matches" if "secret" in box else "unreadable text"
                frame = f" in frame {number}" if frames[-1]["frame"] else ""
                frame = f" from {box['start']:g} to {box['end']:g} s" if "start" in box else frame
                say(f"{name}: {what} at {place_of(box)}{frame}")
            if len(places) > MOST_PLACES:
                say(f"{name}: and {len(places) - MOST_PLACES} more, which --report lists")
        elif places:
            say(f"{name}: text may remain in {len(places)} place{'s' * (len(places) > 1)}")

    def finish(self, output: Path, passed_over: int) -> int:
        """Gives the exit status."""
        files = self._files + Counter({"passed over": passed_over})
        labels = {
            "erased": self._went,
            "no text": "without text",
            "kept": "with no text that was chosen",
            "skipped": "done before",
            "failed": "failed",
            "passed over": "passed over",
        }
        parts = [", ".join(f"{files[key]} {label}" for key, label in labels.items() if files[key])]
        if self._redacts:
            kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(self._secrets.items()))
            parts.append(f"secrets {self._went}: {kinds or 'none'}")
        if files["in doubt"]:
            parts.append(f"{files['in doubt']} to be looked at")
        say(f"{output}: {'; '.join(parts)}")
        return FAILED if files["failed"] else IN_DOUBT if files["in doubt"] else 0
