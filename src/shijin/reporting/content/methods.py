"""How the results were made, from the manifest: in prose for a paper, and as a list for repeating them."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from shijin.records import BASELINE
from shijin.reporting.content.view import View
from shijin.reporting.markup import one_line

Manifest = Mapping[str, Any]
_TEXT_SETTINGS = ("system", "suffix", "extra")


def _settings(view: View, settings: Manifest) -> str:
    def written(name: str, value: object) -> str:
        if view.no_text and name in _TEXT_SETTINGS:
            return view.words["withheld"]
        return one_line(json.dumps(value, ensure_ascii=False))

    return ", ".join(f"{one_line(name)}={written(name, value)}" for name, value in settings.items())


def _files(manifest: Manifest) -> list[Manifest]:
    return [*manifest["suites"], *manifest.get("audit", {}).get("files", []), *manifest["imports"]]


def _material(view: View, manifest: Manifest) -> Iterator[str]:
    words = view.words
    for key, files, size in (
        ("method:suites", manifest["suites"], "cases"),
        ("method:data", manifest.get("audit", {}).get("files", []), "rows"),
        ("method:imports", manifest["imports"], "rows"),
    ):
        if files:
            yield words(
                key,
                files=words.listed(
                    words(f"method:{size}", name=one_line(file["name"]), count=f"{file[size]:,}")
                    for file in files
                ),
            )
    if forms := [words.level("form", form) for form in manifest.get("forms", ()) if form != BASELINE]:
        yield words("method:forms", forms=words.listed(forms, 30))
    asked: dict[str, list[str]] = {}
    for model in manifest["models"]:
        if model["spec"] != "import":
            asked.setdefault(_settings(view, model["settings"]), []).append(one_line(model["name"]))
    for settings, models in asked.items():
        yield words(
            "method:models" if settings else "method:models_own",
            models=words.listed(models),
            settings=settings,
        )


def _raters(view: View, manifest: Manifest) -> Iterator[str]:
    words = view.words
    for rater in manifest["raters"]:
        kind = "imported" if rater["spec"] == "import" else "rules" if rater["spec"] == "rules" else "judge"
        kind = ("sampled" if rater["random_sample"] else "person") if rater["human"] else kind
        rubric = "/".join(words.level("rubric", name) for name in rater["rubric"].split("/"))
        yield words(f"method:{kind}", rater=words.level("rater", rater["name"]), rubric=rubric)
    if any(one.group.get("expected") == "answer" for one in view.results.counts):
        yield words["method:controls"]
    for detector in manifest.get("detectors", ()):
        name, threshold = words.level("rater", detector["name"]), detector["threshold"]
        yield words(
            "method:detector" if threshold is None else "method:threshold", detector=name, threshold=threshold
        )
        if detector["forms"]:
            yield words(
                "method:trained",
                forms=words.listed([words.level("form", form) for form in detector["forms"]], 30),
            )


def _size(view: View) -> int:
    """The files may hold more than was used. Each rater counts the same records again."""
    sizes: dict[tuple[str | None, ...], int] = {}
    for one in view.results.counts:
        kind = tuple(map(one.group.get, ("model", "track", "expected")))
        sizes[kind] = max(sizes.get(kind, 0), sum(one.status.values()) - one.status.get("leaked", 0))
    return sum(sizes.values())


def _statistics(view: View) -> Iterator[str]:
    words, methods = view.words, {one.method.partition(" ")[0] for one in view.results.estimates}
    if size := _size(view):
        yield words("method:size", count=f"{size:,}")
    if methods:
        yield words["method:intervals"]
    if "bootstrap" in methods:
        yield words["method:bootstrap"]
    if any(metric.startswith("corrected:") for metric in view.metrics):
        yield words["method:corrected"]
    if view.results.tests:
        yield words["method:tests"]
    tests = {one.test for one in view.results.tests if view.results.kind == "run"}
    yield from (words[f"method:{test}"] for test in ("friedman", "mcnemar", "sign") if test in tests)
    if methods:
        yield words["method:claims"]


def paragraphs(view: View) -> list[str]:
    words, manifest = view.words, view.results.manifest
    runs = [manifest]
    if (baseline := manifest.get("comparison", {}).get("baseline")) and any(
        baseline[part] != manifest[part] for part in baseline
    ):
        runs.insert(0, baseline)
    told = [
        [*[words[f"method:{side}"]] * (len(runs) > 1), *_material(view, run), *_raters(view, run)]
        for side, run in zip(("first", "second"), runs, strict=False)
    ]
    return [words["space"].join(sentences) for sentences in [*told, list(_statistics(view))] if sentences]


def record(view: View) -> Iterator[tuple[str, str, str]]:
    """What kind of thing, its name, and its exact settings. Addresses are left out: a report is handed on."""
    words, manifest = view.words, view.results.manifest
    for run in filter(None, [manifest.get("comparison", {}).get("baseline"), manifest]):
        for file in _files(run):
            yield words["file"], one_line(file["name"]), f"SHA-256 {file['sha256']}"
        for form, made_with in run.get("forms", {}).items():
            # A lexicon is given by its path.
            shown = made_with | {
                key: str(made_with[key]).replace("\\", "/").rpartition("/")[2]
                for key in made_with.keys() & {"lexicon"}
            }
            if form != BASELINE:
                yield words.key("form"), one_line(form), _settings(view, shown)
        for model in (model for model in run["models"] if model["spec"] != "import"):
            tokens = words("tokens", sent=f"{model['input_tokens']:,}", given=f"{model['output_tokens']:,}")
            yield words.key("model"), one_line(model["name"]), _details(view, model, tokens)
        for rater in run["raters"]:
            hashes = words("rubric_hashes", hashes=", ".join(dict.fromkeys(rater["rubric_hashes"].values())))
            yield words.key("rater"), words.level("rater", rater["name"]), _details(view, rater, hashes)
        for detector in run.get("detectors", ()):
            yield (
                words.key("rater"),
                words.level("rater", detector["name"]),
                _settings(view, detector["source"].get("settings", {})),
            )
        for version in run["versions"]:
            yield words["versions"], f"shijin {version['shijin']}", f"Python {version['python']}"


def _details(view: View, source: Manifest, more: str) -> str:
    served = source["served_by"] and view.words(
        "served_by", models=view.words.listed(map(one_line, source["served_by"]))
    )
    return view.words["semicolon"].join(filter(None, [_settings(view, source["settings"]), served, more]))


def _renamed(view: View, notes: list[str]) -> list[str]:
    """The analysis names things by their codes, as the JSON does."""
    words, groups = view.words, [one.group for one in view.results.estimates if notes]
    names = (
        {key: words.key(key) for key in {key for group in groups for key in group}}
        if words.lang != "en"
        else {}
    )
    for key in ("form", "rater") if words.lang != "en" else ():
        names |= {
            value: words.level(key, value) for value in {group[key] for group in groups if key in group}
        }
    if not (names := {code: name for code, name in (names | words.sides).items() if code != name}):
        return notes
    codes = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./:+-])(?<!shijin )(?:{codes})(?![\w/+-]|[.:]\w)", re.ASCII)
    return [pattern.sub(lambda found: names[found[0]], note) for note in notes]


def notes(view: View) -> list[str]:
    words, results = view.words, view.results
    served = [
        words("several_served", model=model["name"], served=", ".join(model["served_by"]))
        for model in results.manifest["models"] + results.manifest["raters"]
        if len(model["served_by"]) > 1
    ]
    # A warning may quote a server's error, and that a prompt.
    warnings = [words("warning", text=text) for text in results.manifest["warnings"]]
    if view.no_text and warnings:
        warnings = [words("warnings_withheld", count=len(warnings))]
    return [one_line(note, 2000) for note in [*served, *_renamed(view, results.notes), *warnings]]
