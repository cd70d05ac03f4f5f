"""Finding incidents, latest start first."""

from dataclasses import dataclass

from motejury_sink.store.database import Reader
from motejury_sink.store.incidents import Incident, IncidentKey, Status, incident_key
from motejury_sink.store.search import ENDLESS, FOREVER, Conditions, Filter, earliest_start, search_backwards


@dataclass(frozen=True)
class IncidentSearch:
    reader: Reader
    wanted: Filter
    limit: int
    is_open: bool | None = None
    status: Status | None = None
    after: IncidentKey | None = None

    def run(self) -> list[Incident]:
        wanted = self.wanted
        if self.is_open:
            return self._select([self._of_scale(ENDLESS)])
        if wanted.nodes is None:
            found = self._begun_since(wanted.since)
        else:
            before = self.after[0] if self.after else None
            found = search_backwards(self.reader, "incidents", "start", wanted, before, self.limit, self._begun_since)
        if wanted.since is not None and len(found) < self.limit:
            found += self._under_way_at(wanted.since)
        return found[: self.limit]

    def _begun_since(self, since: float | None) -> list[Incident]:
        where = self._conditions(indexed=self.wanted.nodes is None)
        if self.wanted.nodes is None:
            where.add("start >= ?", since)
            self._require_member(where)
        else:
            member = self._member("node")
            member.add("closes >= ?", since)
            where.add("start + 0 >= ?", since)
            where.add(f"id IN (SELECT incident FROM spans WHERE {member})", *member.parameters)
        return self._select([where])

    def _under_way_at(self, moment: float) -> list[Incident]:
        parts = [self._of_scale(scale) for scale in range(ENDLESS + 1)]
        for scale, where in enumerate(parts):
            where.add("start >= ? AND start < ? AND finish >= ?", earliest_start(scale, moment), moment, moment)
        return self._select(parts)

    def _of_scale(self, scale: int) -> Conditions:
        where = self._conditions(indexed=False)
        where.add("scale = ?", scale)
        self._require_member(where)
        return where

    def _conditions(self, *, indexed: bool) -> Conditions:
        wanted, where = self.wanted, Conditions()
        rare_status = None if self.status == "new" else self.status
        where.add_equal([("status", rare_status), ("kind", wanted.kind), ("label", wanted.label)], indexed=indexed)
        if self.status:
            where.add("status <> 'new'" if rare_status else "status = 'new'")
        if self.is_open is False:
            where.add("finish < ?", FOREVER)
        where.add("start <= ?", wanted.until)
        if self.after:
            where.add("start <= ? AND (start, id) < (?, ?)", self.after[0], *self.after)
        return where

    def _member(self, node_column: str) -> Conditions:
        member = Conditions()
        member.add("channel = ?", self.wanted.channel)
        member.add(f"{node_column} = ANY(?)", self.wanted.nodes)
        return member

    def _require_member(self, where: Conditions) -> None:
        member = self._member("node || ''")
        if member.parameters:
            where.add(f"EXISTS (SELECT 1 FROM spans WHERE incident = incidents.id AND {member})", *member.parameters)

    def _select(self, parts: list[Conditions]) -> list[Incident]:
        newest = "ORDER BY start DESC, id DESC LIMIT ?"
        sql = " UNION ALL ".join(
            f"SELECT body FROM (SELECT body FROM incidents WHERE {where} {newest}) AS part" for where in parts
        )
        parameters = [value for where in parts for value in (*where.parameters, self.limit)]
        return sorted(self.reader.records(Incident, sql, *parameters), key=incident_key, reverse=True)
