package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/branching/backup"
	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/serve"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
)

func NewBackupCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running server's database to a file",
		Long: `Save a running server's database to a file, as it is at one moment. Writes go on meanwhile.

The file holds every commit, ref, run and principal, and the key that signs tokens, so only
its owner can read it. It does not hold the warehouse's files. It appears only once it is
whole, and replaces an earlier backup of that name, but no other file.
With authentication on, this takes the admin privilege.`,
		Example: "  icefork backup lake-$(date +%F).backup",
		Args:    term.Args(1, 1),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			file, err := term.PathArgument(args[0])
			if err != nil {
				return err
			}
			if err := checkReplaceable(file); err != nil {
				return err
			}
			stream, err := a.Client.Backup(ctx)
			if err != nil {
				return err
			}
			defer func() { _ = stream.Close() }()
			saved := savedBackup{File: file}
			err = writeAtomically(file, func(draft *os.File) (err error) {
				if saved.Summary, err = backup.Check(io.TeeReader(stream, draft)); err == nil {
					saved.Bytes, err = draft.Seek(0, io.SeekCurrent)
				}
				return err
			})
			if errors.Is(err, backup.ErrDamaged) {
				err = fmt.Errorf("%w; the server's log may say why", err)
			}
			if err != nil {
				return fmt.Errorf("no backup was saved to %s: %w", file, err)
			}
			return a.Answer(saved, func() {
				a.Out.Line("Saved %s to %s (%s).", serve.DescribeBackup(saved.Summary), file, term.FormatBytes(saved.Bytes))
			})
		}),
	}
}

type savedBackup struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	backup.Summary
}

// checkReplaceable keeps a slip from putting the backup in the place of, say, the database.
func checkReplaceable(name string) error {
	info, err := os.Lstat(name)
	switch {
	case name == "-":
		return term.UsageErrorf("a backup goes to a file, and not to standard output")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular() && (info.Size() == 0 || beginsWith(name, backup.Magic)):
		return nil
	}
	return fmt.Errorf("%s exists and is not a backup file, so it was left alone: choose another name", name)
}

func beginsWith(name, prefix string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(prefix))))
	return string(start) == prefix
}

// writeAtomically gives the name to a file that only its owner can read, once that is whole and on disk.
func writeAtomically(name string, fill func(*os.File) error) error {
	draft, err := os.CreateTemp(filepath.Dir(name), ".icefork-*.tmp")
	if err != nil {
		return err
	}
	if err = fill(draft); err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), name)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder.
	}
	folder, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
