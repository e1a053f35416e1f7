// Package porttest reserves loopback ports for Icefork's own tests. It is not part of the API.
package porttest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// The ports lie below those that the kernel gives to outgoing connections and to listeners on port 0.
// conformance/rig/ports.py reserves the same ones, in the same way.
const firstPort, ports = 11000, 5000

// locks keeps the garbage collector from closing the sockets.
var locks sync.Map

// Reserve returns a loopback address that nothing listens on, and that no other test gets while this process lives.
func Reserve() (address string, err error) {
	for _, offset := range rand.Perm(ports) {
		address = fmt.Sprint("127.0.0.1:", firstPort+offset)
		if err = reserve(address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("no port is free: %w", err)
}

// reserve uses the UDP port as a lock on the TCP port of the same number.
func reserve(address string) error {
	lock, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		_ = lock.Close()
		return err
	}
	locks.Store(address, lock)
	return listener.Close()
}
