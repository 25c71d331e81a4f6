"""Reading `site.yaml`."""

import difflib
import re
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from crosscam.config import CameraConfig, SiteConfig, Tls
from crosscam.errors import InputError

MAX_BYTES = 16 * 2**20


class _Loader(yaml.CSafeLoader):
    """Leaves every value as text for the models to read, so `0277` is no octal and `no` a name."""

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"{key.value} is repeated", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"^<<$"), ["<"])
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), ["~", "n", ""])


def read_text(path: Path) -> str:
    """Return the text of a site file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 2**20} MiB")
        return _as_yaml(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{path} does not exist; `crosscam init` writes a new site") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _as_yaml(text: str) -> str:
    """Undo what copying from a page or indenting with tabs does. Each line keeps its number."""
    text = re.sub(r"(?m)^```\w* *$", "", text)
    text = re.sub(r"(?m)(^[ \xa0-]*|:)\xa0", lambda found: found[0].replace("\xa0", " "), text)
    if not re.search(r"(?m)^\t* +\S", text):  # Beside spaces, the depth of a tab is unknown.
        text = re.sub(r"(?m)^\t+", lambda tabs: tabs[0].expandtabs(2), text)
    return text


def read_config(path: Path) -> SiteConfig:
    """Read a site file. Paths in it are taken from its folder."""
    return parse_config(read_text(path), path)


def parse_config(text: str, path: Path) -> SiteConfig:
    """Check `text` as the content of the site file at `path`."""
    try:
        return _anchored(_checked(read_values(text, path)), path.parent)
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error)}") from None


def read_values(text: str, path: Path) -> dict[str, Any]:
    """Return the settings as they are written, unchecked."""
    try:
        values = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        near = "".join(text.splitlines()[max(0, line - 2) : line])
        hint = (
            "; use plain spaces, not tabs or no-break spaces" if set(near) & {"\t", "\xa0"} else ""
        )
        raise InputError(f"{path}, line {line}: {error.problem}{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold settings, one `key: value` on a line")
    return values


def _checked(values: dict[str, Any]) -> SiteConfig:
    """Check settings. One that is left empty, such as a section of comments, has its default."""
    try:
        return SiteConfig.model_validate(values)
    except ValidationError as error:
        for problem in error.errors():
            if problem["input"] is None and problem["type"] != "extra_forbidden":
                *sections, key = problem["loc"] or ("",)
                with suppress(LookupError, TypeError, AttributeError):
                    reduce(getitem, sections, values).pop(key, None)  # type: ignore[arg-type]
    return SiteConfig.model_validate(values)


def _explain(error: ValidationError) -> str:
    """Say what is wrong without repeating the value, which may hold a password."""
    problems = error.errors()
    first = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
    place = ".".join(str(part) for part in first["loc"] if part != "[key]")
    place = place if place.isprintable() else ascii(place)
    if first["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(first["loc"][-1]), _all_keys(), n=2)
        hints = [key for key in close if key != first["loc"][-1]]
        return f"{place} is not a setting" + (f"; did you mean {hints[0]}?" if hints else "")
    if first["type"] == "missing" or first["input"] is None:
        example = ", as in `retention: 30 days` or `forever`" if place == "retention" else ""
        return f"{place} must be stated{example}"
    if first["type"] in ("dict_type", "model_type"):
        return f"{place} must hold indented `key: value` lines"
    message = first["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def _all_keys() -> set[str]:
    schema = SiteConfig.model_json_schema()
    return {
        key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())
    }


def _anchored(config: SiteConfig, folder: Path) -> SiteConfig:
    def anchor(model: SiteConfig | CameraConfig, *names: str) -> dict[str, Any]:
        parts = {name: getattr(model, name) for name in names}
        return {name: part.relative_to(folder) for name, part in parts.items() if part}

    changes = anchor(config, "backbone", "detector")
    changes["cameras"] = {
        name: camera.model_copy(update=anchor(camera, "source", "detector"))
        for name, camera in config.cameras.items()
    }
    if tls := config.server.tls:
        files = Tls(certificate=folder / tls.certificate, key=folder / tls.key)
        changes["server"] = config.server.model_copy(update={"tls": files})
    return config.model_copy(update=changes)
