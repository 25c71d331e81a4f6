"""Change values in a YAML text, and keep its comments, quotes and order."""

import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

#: The keys that lead to a value, from the top.
Place = tuple[str, ...]
#: The new value of each place. None takes the key out.
Changes = Mapping[Place, Any]

#: Each mapping on the way to a value, with the key that leads on.
_Trail = list[tuple[CommentedMap, str]]

_USUAL = VersionedResolver(version=(1, 1))
# Where ruamel.yaml keeps the comments before a key, and those after its value.
_BEFORE, _AFTER = 1, 2


class _TextResolver(VersionedResolver):
    """Takes values as text, as the site's reader does, so `01` and `1.50` are written as read."""

    def add_version_implicit_resolver(self, version: Any, tag: str, *rest: Any) -> None:
        if tag.endswith((":null", ":merge")):
            super().add_version_implicit_resolver(version, tag, *rest)


def dump(value: Any) -> str:
    """Return plain values as YAML."""
    return _text(_node(value))


def edit(text: str, changes: Changes) -> str:
    """Return the text with these changes. Indentation becomes two spaces."""
    document = _yaml().load(text)
    for place, value in changes.items():
        _set(_open(document, place), value)
    return _text(document)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _TextResolver, True, 2**20
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _text(document: Any) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue()


def _node(value: Any) -> Any:
    if isinstance(value, Mapping):
        return CommentedMap((_node(key), _node(each)) for key, each in value.items())
    if isinstance(value, list | tuple):
        items = CommentedSeq(map(_node, value))
        if not any(isinstance(each, Mapping) for each in value):
            items.fa.set_flow_style()
        return items
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, str):
        plain = _USUAL.resolve(ScalarNode, value, (True, False)) == _USUAL.DEFAULT_SCALAR_TAG
        return value if plain and value.isprintable() else DoubleQuotedScalarString(value)
    return value


def _open(document: CommentedMap, place: Place) -> _Trail:
    """Return the way to a place. A mapping on it that others share is first copied."""
    trail = [(document, place[0])]
    for inner_key in place[1:]:
        mapping, key = trail[-1]
        inner = mapping.get(key)
        if not isinstance(inner, CommentedMap):
            _set(trail, {})
        elif inner.anchor.value or key not in _own_keys(mapping):
            _set(trail, inner)
        trail.append((mapping[key], inner_key))
    return trail


def _set(trail: _Trail, value: Any) -> None:
    mapping, key = trail[-1]
    own = _own_keys(mapping)
    if key in own:
        comments = _take_comments_after(mapping, key)
        if value is None and key in mapping.ca.items:
            comments = [*(mapping.ca.items.pop(key)[_BEFORE] or []), *comments]
        _put_comments_after(trail, comments)
        if value is None:
            del mapping[key]
            if not mapping:
                mapping.fa.set_flow_style()
    elif own and value is not None:
        _put_comments_after(
            [*trail[:-1], (mapping, own[-1])], _take_comments_after(mapping, own[-1])
        )
    if value is not None:
        if not mapping:
            mapping.fa.set_block_style()
        mapping[_node(key)] = _node(value)


def _own_keys(mapping: CommentedMap) -> list[str]:
    return [key for key, _ in mapping.non_merged_items()]


def _take_comments_after(parent: Any, key: Any) -> list[CommentToken]:
    """Detach the lines of comment that follow an entry. They belong to whatever comes next."""
    value: Any = parent[key]
    comments = []
    if isinstance(value, CommentedMap | CommentedSeq) and value and not value.fa.flow_style():
        last = [*value][-1] if isinstance(value, dict) else len(value) - 1
        comments, value.ca.end = [*_take_comments_after(value, last), *value.ca.end], []
    slots, slot = parent.ca.items.get(key), _AFTER if isinstance(parent, dict) else 0
    if slots and slots[slot]:
        on_its_line, _, lines = slots[slot].value.partition("\n")
        slots[slot].value = on_its_line + "\n"
        comments += [CommentToken(lines, CommentMark(0))] if lines else []
        slots[slot] = slots[slot] if on_its_line else None
    return comments


def _put_comments_after(trail: _Trail, comments: list[Any]) -> None:
    """Attach comments to the key that follows the trail's end, or else to the document's end."""
    if not comments:
        return
    for mapping, key in reversed(trail):
        keys = _own_keys(mapping)
        if key in keys[:-1]:
            slots = mapping.ca.items.setdefault(keys[keys.index(key) + 1], [None] * 4)
            slots[_BEFORE] = [*comments, *(slots[_BEFORE] or [])]
            return
    notes = trail[0][0].ca
    notes.comment = notes.comment or [None, None]
    notes.end = [*comments, *(notes.end or [])]
