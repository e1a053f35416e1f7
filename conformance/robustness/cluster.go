//go:build conformance && unix

package robustness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/conformance/parts"
	"github.com/icefork/icefork/spec/porttest"
)

const (
	replicaCount = 3
	// patience only ends a wait that hangs: nothing here measures speed.
	patience = 3 * time.Minute
)

// cluster is the replicas, their database and their storage, with a proxy on every path between them.
type cluster struct {
	binary, folder string
	database       *parts.Postgres
	storage        *parts.MinIO
	storageProxy   *httpProxy
	replicas       []*replica

	commits      commitTraps
	clientSnares snares
}

// replica keeps its proxies, and so its address, from one process to the next.
type replica struct {
	*cluster
	name    string
	front   *httpProxy
	back    *databaseProxy
	api     *client.Client
	process *parts.Process
	deaths  atomic.Int64
}

// start writes the replicas' logs into the folder. Close must follow, even on an error.
func (c *cluster) start(ctx context.Context) (err error) {
	if c.database, err = parts.StartPostgres(); err != nil {
		return err
	}
	if _, err = c.database.CreateDatabase(ctx, "lake"); err != nil {
		return err
	}
	if c.storage, err = parts.StartMinIO(); err != nil {
		return err
	}
	c.storageProxy = newHTTPProxy(newSnares())
	c.storageProxy.refusesDeletes.Store(true)
	c.storageProxy.target.Store(new(strings.TrimPrefix(c.storage.Endpoint, "http://")))
	c.commits, c.clientSnares = commitTraps{make(chan *heldCommit), make(chan *heldCommit)}, newSnares()
	for i := range replicaCount {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		r := &replica{cluster: c, name: fmt.Sprint("replica-", i), front: newHTTPProxy(c.clientSnares)}
		r.back = &databaseProxy{Listener: listener, database: c.database.Address, replica: r, traps: c.commits}
		go r.back.serve()
		c.replicas = append(c.replicas, r)
		if r.api, err = client.New(client.Config{URI: r.front.URL}); err != nil {
			return err
		}
		if err := r.launch(); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) close() (err error) {
	for _, r := range c.replicas {
		r.end(os.Kill)
		r.front.Close()
		err = errors.Join(err, r.back.Close())
	}
	if c.storage != nil {
		c.storageProxy.Close()
		err = errors.Join(err, c.storage.Close())
	}
	if c.database != nil {
		err = errors.Join(err, c.database.Close())
	}
	return err
}

func (r *replica) logFile() string { return filepath.Join(r.folder, r.name+".log") }

func (r *replica) launch() error {
	address, err := porttest.Reserve()
	if err != nil {
		return err
	}
	cmd := exec.Command(r.binary, "serve", "--listen", address, "--data-dir", filepath.Join(r.folder, r.name),
		"--database", strings.Replace(r.database.URL("lake"), r.database.Address, r.back.Addr().String(), 1),
		"--warehouse", "s3://"+parts.S3Bucket+"/warehouse", "--sweep-interval", "2s")
	// Of two settings of a variable, the later counts.
	cmd.Env = append(r.storage.Environment(), "AWS_ENDPOINT_URL="+r.storageProxy.URL, "HOME="+r.folder)
	r.process, err = parts.Start(cmd, r.logFile(), func(ctx context.Context) error {
		time.Sleep(20 * time.Millisecond)
		return healthy(ctx, "http://"+address)
	})
	if err != nil {
		return err
	}
	r.front.target.Store(&address)
	return nil
}

// relaunch tries again as a supervisor would, since another fault may hit a replica as it starts.
func (r *replica) relaunch() (err error) {
	for range 10 {
		if err = r.launch(); err == nil {
			break
		}
	}
	return err
}

func (r *replica) end(signal os.Signal) {
	r.deaths.Add(1)
	r.front.target.Store(nil)
	if r.process != nil {
		r.process.End(signal)
	}
}

// pause reports whether a request was kept waiting by it.
func (r *replica) pause(length time.Duration) (bool, error) {
	if err := syscall.Kill(r.process.PID(), syscall.SIGSTOP); err != nil {
		return false, fmt.Errorf("pause %s: %w", r.name, err)
	}
	time.Sleep(length)
	return r.front.waiting.Load() > 0, syscall.Kill(r.process.PID(), syscall.SIGCONT)
}

func healthy(ctx context.Context, uri string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, uri+"/healthz", nil)
	if err != nil {
		return err
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz answered %s", answer.Status)
	}
	return nil
}

// sleep reports whether ctx outlasted it.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// eventually is for the suite's own requests, which can meet what a fault left behind.
func eventually(ctx context.Context, what string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if !sleep(ctx, 100*time.Millisecond) {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
}
