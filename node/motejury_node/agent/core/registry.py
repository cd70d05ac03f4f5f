"""What is known of each node: from its own messages, the nodes file, and the sink's operators, in rising rank."""

from collections.abc import Iterable

from msgspec.structs import replace

from motejury_node.detector import Place
from motejury_node.wire.messages import Directory, NodeEntry


class Registry:
    def __init__(self, from_file: Iterable[NodeEntry], directory: Directory, located: dict[str, NodeEntry]) -> None:
        self.located = located
        self._from_file = {entry.node: entry for entry in from_file}
        self._from_sink: dict[str, NodeEntry] = {}
        self.entries: dict[str, NodeEntry] = {}
        self.update(directory)

    def own_entry(self, node: str) -> NodeEntry | None:
        """What this gateway can tell the sink."""
        return _overlay(self.located.get(node), self._from_file.get(node))

    def update(self, directory: Directory) -> list[str]:
        """The nodes that changed."""
        self._from_sink = {entry.node: entry for entry in directory.nodes}
        nodes = {*self.entries, *self.located, *self._from_file, *self._from_sink}
        return [node for node in sorted(nodes) if self._refresh(node)]

    def locate(self, entry: NodeEntry) -> bool:
        """Whether that changes anything."""
        self.located[entry.node] = entry
        return self._refresh(entry.node)

    def places(self) -> dict[str, Place]:
        return {node: place for node in self.entries if (place := self.place(node))}

    def place(self, node: str) -> Place | None:
        entry = self.entries.get(node)
        if entry is None or entry.retired or (entry.x is None and entry.lat is None and entry.group is None):
            return None
        return Place(entry.x, entry.y, entry.lat, entry.lon, entry.elevation, entry.group)

    def _refresh(self, node: str) -> bool:
        before = self.entries.pop(node, None)
        if entry := _overlay(self.own_entry(node), self._from_sink.get(node)):
            self.entries[node] = entry
        return entry != before


def _overlay(under: NodeEntry | None, over: NodeEntry | None) -> NodeEntry | None:
    if under is None or over is None:
        return over or under
    position = under if over.x is None and over.lat is None else over
    return replace(
        over,
        x=position.x,
        y=position.y,
        lat=position.lat,
        lon=position.lon,
        elevation=under.elevation if over.elevation is None else over.elevation,
        group=over.group or under.group,
        name=over.name or under.name,
    )
