"""A guard for YAML that is too large to be read with its line numbers."""

import yaml

MAX_DEPTH = 60  # a CustomResourceDefinition is nested about half as deep
MAX_VALUES = 2_000_000
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def is_tame(text: str) -> bool:
    """Whether it can be loaded, and its aliases expanded, without exhausting the stack or memory."""
    count, sizes = 0, {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, count))
            sizes[event.anchor] = MAX_VALUES  # until it ends, an alias to it is a loop
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, began = open_collections.pop()
            sizes[anchor] = count - began
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
        if len(open_collections) > MAX_DEPTH or count > MAX_VALUES:
            return False
    return True
