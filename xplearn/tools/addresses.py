"""A page is read only from a public address, unless the user allows private ones."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from xplearn.tools.failure import ToolError

_NAT64 = ip_network("64:ff9b::/96")  # how a network with only IPv6 reaches every IPv4 host
_UNICAST = ip_network("2000::/3")
# `is_global` lets these through, in some versions of Python or in all. The first is Azure's service for its guests.
_SPECIAL = [
    ip_network(block)
    for block in ("168.63.129.16/32", "192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")
]


def is_public(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            address = IPv4Address(address.packed[-4:])
        elif address not in _UNICAST or address.scope_id:
            return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _SPECIAL)


def resolve(host: str, *, allow_private: bool) -> list[str]:
    """Return the host's addresses, or raise OSError if it cannot be looked up.

    Connect to these and not to the name, which could give another address the next time.
    """
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not allow_private and not all(map(is_public, addresses)):
        raise ToolError(f"refused: {host} is not a public address")
    return addresses
