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

// ActiveRef is what a command works on when it is given no ref. If someone else
// deleted the remembered branch, it fails: a write meant for that branch must not land on main.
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

// UncheckedActiveRef is activeRef without a call to the server.
func (a *App) UncheckedActiveRef() (string, error) {
	if ref := term.Getenv(RefVariable); ref != "" {
		return ref, nil
	}
	return a.rememberedBranch()
}

// activeBranchFile is one file for each server, so that no two checkouts overwrite each other's.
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

func (a *App) RememberBranch(name string) error {
	file, err := a.activeBranchFile()
	if err == nil {
		err = replaceFile(file, name+"\n")
	}
	if err != nil {
		return fmt.Errorf("cannot remember the active branch: %w\nSet %s instead", err, RefVariable)
	}
	return nil
}

// replaceFile never shows a reader an empty file, which would mean main.
func replaceFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(draft, []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// MoveActiveBranch makes next the active branch if gone, just renamed or deleted, was.
// The server has made its change by now, so a failure here is only a warning.
func (a *App) MoveActiveBranch(gone, next string) {
	remembered, err := a.rememberedBranch()
	if err == nil && strings.EqualFold(remembered, gone) {
		if err = a.RememberBranch(next); err == nil {
			a.Notes.Line("The active branch was %s, and is now %s.", remembered, next)
		}
	}
	if err != nil {
		a.Notes.Text("", "warning: "+err.Error())
	}
	if ref := term.Getenv(RefVariable); strings.EqualFold(ref, gone) && !strings.EqualFold(ref, next) {
		a.Notes.Line("warning: %s still names %s", RefVariable, ref)
	}
}
