"""This script makes sockets in a replay's own network for the proxy, since a process with threads cannot enter it."""

import ctypes
import fcntl
import socket
import sys

_NETWORK_OF_A_SOCKET, _OWNER_OF_A_NAMESPACE = 0x894C, 0xB701  # SIOCGSKNS and NS_GET_USERNS

if __name__ == "__main__":
    libc, channel = ctypes.CDLL(None), socket.socket(fileno=int(sys.argv[2]))
    network = fcntl.ioctl(int(sys.argv[1]), _NETWORK_OF_A_SOCKET)
    libc.setns(fcntl.ioctl(network, _OWNER_OF_A_NAMESPACE), 0)  # for root this fails, since it is there already
    if libc.setns(network, 0):
        sys.exit(1)
    while version := channel.recv(1):
        try:
            with socket.socket(socket.AF_INET6 if version == b"6" else socket.AF_INET) as made:
                socket.send_fds(channel, [b"."], [made.fileno()])
        except OSError:  # the machine has no IPv6
            channel.send(b".")
