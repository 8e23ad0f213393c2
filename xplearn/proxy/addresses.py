"""An address is a host and a port."""

import ipaddress
import re
from typing import NamedTuple, Self

PORTS = {"http": 80, "https": 443}
_ADDRESS = re.compile(r"(?:\[([0-9a-f:.]{2,45})\]|([\w.-]{1,253}))(?::(\d{1,5}))?", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, scheme: str = "http") -> Self | None:
        found = _ADDRESS.fullmatch(text.lower())
        if found is None or int(found[3] or 0) > 65_535:
            return None
        return cls(found[1] or found[2], int(found[3] or PORTS[scheme]))

    @property
    def ip(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        """Return None if the host is a name."""
        try:
            ip = ipaddress.ip_address(self.host)
        except ValueError:
            return None
        return getattr(ip, "ipv4_mapped", None) or ip

    def origin(self, scheme: str) -> str:
        return f"{scheme}://{str(self).removesuffix(f':{PORTS[scheme]}')}"

    @property
    def route(self) -> str:
        """Return the name that messages and --allow-refused give to a connection to this address."""
        return f"CONNECT //{self}"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
