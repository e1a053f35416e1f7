package main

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

	"github.com/icefork/icefork/spec/fault"
)

// refVariable overrides the branch that checkout remembered.
const refVariable = "ICEFORK_REF"

// activeRef is what a command works on when it is given no ref. If someone else
// deleted the remembered branch, it fails: a write meant for that branch must not land on main.
func (a *app) activeRef(ctx context.Context) (string, error) {
	name, err := a.uncheckedActiveRef()
	if err != nil || name == mainBranch || variable(refVariable) != "" {
		return name, err
	}
	_, err = a.client.Branch(ctx, name)
	if errors.Is(err, fault.NoSuchRef) {
		return "", fmt.Errorf("the active branch is gone: %w\nChoose another with: icefork checkout %s", err, mainBranch)
	}
	return name, err
}

// branchOrActive returns name, or the active branch if name is empty.
func (a *app) branchOrActive(ctx context.Context, name string) (string, error) {
	if name != "" {
		return name, nil
	}
	return a.activeRef(ctx)
}

// uncheckedActiveRef is activeRef without a call to the server.
func (a *app) uncheckedActiveRef() (string, error) {
	if ref := variable(refVariable); ref != "" {
		return ref, nil
	}
	return a.rememberedBranch()
}

// activeBranchFile is one file for each server, so that no two checkouts overwrite each other's.
func (a *app) activeBranchFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "icefork", "active-branch", url.QueryEscape(a.client.URI())), err
}

func (a *app) rememberedBranch() (string, error) {
	file, err := a.activeBranchFile()
	if err != nil {
		return mainBranch, nil // without a home directory, nothing was ever checked out
	}
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return "", fmt.Errorf("cannot read the active branch: %w", err)
	}
	if name := strings.TrimSpace(string(content)); name != "" {
		return name, nil
	}
	return mainBranch, nil
}

func (a *app) rememberBranch(name string) error {
	file, err := a.activeBranchFile()
	if err == nil {
		err = replaceFile(file, name+"\n")
	}
	if err != nil {
		return fmt.Errorf("cannot remember the active branch: %w\nSet %s instead", err, refVariable)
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

// moveActiveBranch makes next the active branch if gone, just renamed or deleted, was.
// The server has made its change by now, so a failure here is only a warning.
func (a *app) moveActiveBranch(gone, next string) {
	remembered, err := a.rememberedBranch()
	if err == nil && strings.EqualFold(remembered, gone) {
		if err = a.rememberBranch(next); err == nil {
			a.notes.line("The active branch was %s, and is now %s.", remembered, next)
		}
	}
	if err != nil {
		a.notes.text("", "warning: "+err.Error())
	}
	if ref := variable(refVariable); strings.EqualFold(ref, gone) && !strings.EqualFold(ref, next) {
		a.notes.line("warning: %s still names %s", refVariable, ref)
	}
}
