package porttest

import (
	"net"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAReservedPortIsFreeToListenOnAndStaysReserved(t *testing.T) {
	address, err := Reserve()
	require.NoError(t, err)
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	runtime.GC()
	require.Error(t, reserve(address))
}

func TestAPortThatIsListenedOnIsNotReserved(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	require.Error(t, reserve(listener.Addr().String()))
}
