"""The hub: the one place that knows which backend keeps which domain. A feature names only its domain."""

from collections.abc import Mapping

from harness.storage.backend import StorageBackend
from harness.storage.domain import Domain, DomainSpec
from harness.storage.errors import StorageError


class StorageHub:
    """`routes` maps a domain's name to a backend's. Other domains go to the first backend."""

    def __init__(self, backends: Mapping[str, StorageBackend], routes: Mapping[str, str] | None = None) -> None:
        self._backends, self._routes = dict(backends), dict(routes or {})
        self._domains: dict[str, Domain] = {}
        if not self._backends:
            raise StorageError("a hub needs at least one backend")
        for domain, backend in self._routes.items():
            if backend not in self._backends:
                raise StorageError(f"{domain!r} is routed to {backend!r}, but the backends are {list(self._backends)}")

    def backend_for(self, domain: str) -> StorageBackend:
        return self._backends[self._routes.get(domain, next(iter(self._backends)))]

    def open(self, spec: DomainSpec) -> Domain:
        """The domain, as it is stored now. Those who open the same spec share one memory and its subscribers."""
        domain = self._domains.get(spec.name)
        if domain is not None and domain.spec == spec:
            domain.reload()
        else:
            domain = self._domains[spec.name] = Domain(spec, self.backend_for(spec.name))
        return domain
