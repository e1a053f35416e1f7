package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/serve"
)

var writeReferences = flag.Bool("write-references", false, "write docs/reference from the code")

func TestTheReferencesAreCurrent(t *testing.T) {
	root := newRootCommand(&command.App{})
	for name, write := range map[string]func(*page){
		"cli.md":      func(p *page) { p.commands(root) },
		"settings.md": func(p *page) { p.settings(serve.NewServeCommand(&command.App{})) },
		"api.md":      func(p *page) { p.api(t) },
	} {
		p, path := &page{}, filepath.Join("..", "..", "docs", "reference", name)
		p.paragraph("<!-- `make docs` writes this page from the code. -->")
		write(p)
		want := strings.TrimSpace(p.String()) + "\n"
		if *writeReferences {
			require.NoError(t, os.WriteFile(path, []byte(want), 0o666))
		}
		written, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, strings.ReplaceAll(string(written), "\r\n", "\n"), "run `make docs`")
	}
}

// page is Markdown.
type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) {
	if text := strings.TrimSpace(fmt.Sprintf(format, args...)); text != "" {
		p.WriteString(text + "\n\n")
	}
}

func (p *page) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	inCell := strings.NewReplacer("|", `\|`, "\n", " ")
	for i, row := range append([][]string{header}, rows...) {
		for _, cell := range row {
			p.WriteString("| " + inCell.Replace(strings.TrimSpace(cell)) + " ")
		}
		p.WriteString("|\n")
		if i == 0 {
			p.WriteString(strings.Repeat("|---", len(header)) + "|\n")
		}
	}
	p.WriteString("\n")
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

// flagRows describes each flag by its form, its meaning and its default.
func flagRows(flags *pflag.FlagSet, extra func(*pflag.Flag) []string) (rows [][]string) {
	plainText := strings.NewReplacer("<", "&lt;", "*", `\*`, "$", `\$`)
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		form := strings.TrimSpace("--" + f.Name + " " + strings.TrimSuffix(value, "Array"))
		fallback := f.DefValue
		if f.Shorthand != "" {
			form = "-" + f.Shorthand + ", " + form
		}
		if fallback == "false" || fallback == "[]" || fallback == "0" || fallback == "0s" {
			fallback = ""
		}
		if !f.Hidden {
			rows = append(rows, append(append([]string{code(form)}, extra(f)...), plainText.Replace(usage), code(fallback)))
		}
	})
	return rows
}

func (p *page) commands(root *cobra.Command) {
	p.paragraph("# Command reference\n\nEvery command, as `--help` tells it. [Command line](../cli.md) is the guide.")
	var index [][]string
	for _, cmd := range root.Commands() {
		index = append(index, []string{fmt.Sprintf("[`%s`](#icefork-%[1]s)", cmd.Name()), cmd.Short})
	}
	p.table([]string{"Command", "Does"}, index)
	p.command(root)
}

func (p *page) command(cmd *cobra.Command) {
	p.paragraph("## %s", cmd.CommandPath())
	if cmd.Runnable() || cmd.Long != "" {
		help := strings.TrimSuffix(cmd.UseLine(), " [flags]") + "\n\n" + cmd.Long
		if cmd.Long == "" {
			help += cmd.Short + "."
		}
		p.paragraph("```text\n%s\n```", strings.TrimSpace(help+"\n\n"+cmd.Example))
	} else {
		p.paragraph("%s.", cmd.Short)
	}
	if cmd.CommandPath() == "icefork serve" {
		p.paragraph("Its flags are the [settings](settings.md).")
	} else {
		p.table([]string{"Flag", "Meaning", "Default"}, flagRows(cmd.LocalFlags(), func(*pflag.Flag) []string { return nil }))
	}
	for _, child := range cmd.Commands() {
		p.command(child)
	}
}

func (p *page) settings(serve *cobra.Command) {
	p.paragraph("# Settings\n\nThe flags of `icefork serve`. A flag wins over its variable. Durations take `s`, `m`, " +
		"`h` and `d`.\n" +
		"The variable of a repeatable flag takes several values, separated by commas.")
	p.table([]string{"Flag", "Variable", "Meaning", "Default"}, flagRows(serve.LocalFlags(), func(f *pflag.Flag) []string {
		return []string{code("ICEFORK_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_")))}
	}))
}
