package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec/fault"
)

// RefVariable overrides the branch that checkout remembered.
const RefVariable = "ICEFORK_REF"

// ActiveRef returns the ref that a command works on by default. It fails if someone else deleted the remembered branch,
// because a write meant for that branch must not go to main.
func (a *App) ActiveRef(ctx context.Context) (string, error) {
	name, err := a.UncheckedActiveRef()
	if err != nil || name == MainBranch || term.Getenv(RefVariable) != "" {
		return name, err
	}
	_, err = a.Client.Branch(ctx, name)
	if errors.Is(err, fault.NoSuchRef) {
		return "", fmt.Errorf("the active branch is gone: %w\nChoose another with: icefork checkout %s", err, MainBranch)
	}
	return name, err
}

// BranchOrActive returns name, or the active branch if name is empty.
func (a *App) BranchOrActive(ctx context.Context, name string) (string, error) {
	if name != "" {
		return name, nil
	}
	return a.ActiveRef(ctx)
}

// UncheckedActiveRef is ActiveRef without a call to the server.
func (a *App) UncheckedActiveRef() (string, error) {
	if ref := term.Getenv(RefVariable); ref != "" {
		return ref, nil
	}
	return a.rememberedBranch()
}

// activeBranchFile returns a file for this server alone, so that a checkout does not affect other servers.
func (a *App) activeBranchFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "icefork", "active-branch", url.QueryEscape(a.Client.URI())), err
}

func (a *App) rememberedBranch() (string, error) {
	file, err := a.activeBranchFile()
	if err != nil {
		return MainBranch, nil // without a home directory, nothing was ever checked out
	}
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return "", fmt.Errorf("cannot read the active branch: %w", err)
	}
	if name := strings.TrimSpace(string(content)); name != "" {
		return name, nil
	}
	return MainBranch, nil
}

// RememberBranch makes name the active branch.
func (a *App) RememberBranch(name string) error {
	if err := a.writeActiveBranch(name); err != nil {
		return fmt.Errorf("cannot remember the active branch: %w\nSet %s instead", err, RefVariable)
	}
	return nil
}

// writeActiveBranch replaces the file atomically, because a reader would take an empty file for main.
func (a *App) writeActiveBranch(name string) error {
	path, err := a.activeBranchFile()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(temp, []byte(name+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// MoveActiveBranch is called after the branch gone was renamed or deleted. If gone was the active branch, next
// becomes active. The server has already made its change, so a failure here is only a warning.
func (a *App) MoveActiveBranch(gone, next string) {
	if err := a.replaceRememberedBranch(gone, next); err != nil {
		a.Notes.Text("", "warning: "+err.Error())
	}
	if ref := term.Getenv(RefVariable); strings.EqualFold(ref, gone) && !strings.EqualFold(ref, next) {
		a.Notes.Line("warning: %s still names %s", RefVariable, ref)
	}
}

func (a *App) replaceRememberedBranch(gone, next string) error {
	remembered, err := a.rememberedBranch()
	if err != nil || !strings.EqualFold(remembered, gone) {
		return err
	}
	if err := a.RememberBranch(next); err != nil {
		return err
	}
	a.Notes.Line("The active branch was %s, and is now %s.", remembered, next)
	return nil
}
