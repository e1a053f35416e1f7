package parts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// patience only ends a wait that hangs.
const patience = 2 * time.Minute

// CacheDir is where downloads outlive the checkout.
func CacheDir() string {
	if home := os.Getenv("XDG_CACHE_HOME"); home != "" {
		return filepath.Join(home, "icefork")
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "icefork")
}

// Process is a child that writes to a log file.
type Process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// Start runs cmd, and returns once ready succeeds. The error of a child that never gets there holds its log.
func Start(cmd *exec.Cmd, logFile string, ready func(context.Context) error) (*Process, error) {
	log, err := os.OpenFile(logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w; .ci/install and `make build` provide the programs", err)
	}
	p := &Process{cmd: cmd, log: logFile, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		if err = ready(ctx); err == nil {
			return p, nil
		}
		select {
		case <-time.After(2 * time.Millisecond):
			continue
		case <-p.ended:
		case <-ctx.Done():
			p.End(os.Kill)
		}
		return nil, fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, p.Log())
	}
}

// PID is the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the child has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// End sends a signal and waits for the child to exit. It does nothing to one that has.
func (p *Process) End(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal)
	select {
	case <-p.ended:
	case <-time.After(patience):
		_ = p.cmd.Process.Kill()
		<-p.ended
	}
}
