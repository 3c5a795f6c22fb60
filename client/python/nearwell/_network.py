"""Splits and classifies gRPC targets, by the same rules as client/channel.cc."""

import ipaddress
import socket


def split_addresses(address_list: str) -> list[str]:
    """Returns the gRPC targets of a comma-separated list."""
    # A target with one of these schemes may contain commas.
    if address_list.startswith(("ipv4:", "ipv6:", "unix:", "unix-abstract:")):
        return [address_list]
    return [entry.strip() for entry in address_list.split(",") if entry.strip()] or [address_list]


def is_local_target(target: str) -> bool:
    """Returns whether every address of `target`, such as "localhost:7450", is on this machine."""
    if target.startswith(("unix:", "unix-abstract:")):
        return True
    for scheme in ("dns:///", "dns:", "ipv4:", "ipv6:"):
        if target.startswith(scheme):
            return all(map(_is_local_address, target.removeprefix(scheme).split(",")))
    return _is_local_address(target)


def _is_local_address(address: str) -> bool:
    host = address if address.endswith("]") else address.rsplit(":", 1)[0]
    # A connection to the unspecified address goes to loopback.
    if host in ("0.0.0.0", "[::]"):
        return True
    try:
        entries = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return False
    return all(_is_loopback_ip(str(socket_address[0])) for *_, socket_address in entries)


def _is_loopback_ip(text: str) -> bool:
    ip = ipaddress.ip_address(text)
    if isinstance(ip, ipaddress.IPv6Address) and ip.ipv4_mapped:
        return ip.ipv4_mapped.is_loopback
    return ip.is_loopback
