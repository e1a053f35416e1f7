package parts

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/icefork/icefork/spec/porttest"
)

// AzureAccount is the one account of every Azurite.
const AzureAccount = "icefork"

// Azurite is an emulator of Azure's Blob API, with no container yet.
type Azurite struct {
	ConnectionString string

	home    string
	process *Process
}

// StartAzurite keeps its data in memory.
func StartAzurite() (*Azurite, error) {
	address, err := porttest.Reserve()
	if err != nil {
		return nil, err
	}
	key := base64.StdEncoding.EncodeToString([]byte("icefork-test-key"))
	a := &Azurite{
		ConnectionString: fmt.Sprintf("AccountName=%[1]s;AccountKey=%[2]s;BlobEndpoint=http://%[3]s/%[1]s",
			AzureAccount, key, address),
	}
	if a.home, err = os.MkdirTemp("", "icefork-azurite-"); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.Command(filepath.Join(CacheDir(), "azurite", "node_modules", ".bin", "azurite-blob"),
		"--blobHost", host, "--blobPort", port, "--inMemoryPersistence", "--silent", "--disableTelemetry",
		"--skipApiVersionCheck")
	cmd.Dir, cmd.Env = a.home, []string{
		"HOME=" + a.home, "PATH=" + os.Getenv("PATH"), "AZURITE_ACCOUNTS=" + AzureAccount + ":" + key,
	}
	a.process, err = Start(cmd, filepath.Join(a.home, "log"), func(context.Context) error {
		time.Sleep(50 * time.Millisecond)
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(a.home))
	}
	return a, nil
}

// Close ends the emulator.
func (a *Azurite) Close() error {
	a.process.End(os.Kill)
	return os.RemoveAll(a.home)
}
