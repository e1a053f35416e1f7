package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/icefork/icefork/cmd/icefork/internal/importsource"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server/input"
	"github.com/icefork/icefork/spec"
)

const (
	fromTokenVariable      = "ICEFORK_FROM_TOKEN"
	fromCredentialVariable = "ICEFORK_FROM_CREDENTIAL"
)

// gather returns what there is to import. A problem with one entry goes in the report.
func (im *importer) gather(ctx context.Context, args []string) ([]importsource.Entry, error) {
	if im.from.URI == "" {
		return im.namedFiles(ctx, args)
	}
	if err := im.openCatalog(ctx); err != nil {
		return nil, err
	}
	return im.readCatalog(ctx, "Reading the source")
}

func compareNames(a, b spec.Identifier) int {
	return cmp.Or(slices.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func (im *importer) namedFiles(ctx context.Context, args []string) (entries []importsource.Entry, err error) {
	if entries, err = im.readList(); err != nil {
		return nil, term.UsageErrorf("cannot read the list %s:\n%w", im.list, err)
	}
	for _, arg := range args {
		name, location, _ := term.CutOutsideQuotes(arg, '=')
		if location == "" || strings.Contains(name, ":/") {
			return nil, term.UsageErrorf(
				"write %q as NAME=LOCATION, as in sales.orders=s3://lake/orders/metadata/v3.metadata.json", arg)
		}
		entry, err := importsource.NamedFile(name, input.Unquote(location))
		if err != nil {
			return nil, term.UsageErrorf("%w", err)
		}
		entries = append(entries, entry)
	}
	var (
		defaultNamespace spec.Namespace
		wanted           []importsource.Entry
		locations        = map[string]string{}
	)
	for _, e := range entries {
		if len(e.Namespace) == 0 {
			if defaultNamespace == nil {
				if defaultNamespace, err = im.Client.DefaultNamespace(ctx); err != nil {
					return nil, err
				}
			}
			e.Namespace = defaultNamespace
		}
		if !im.filter.Passes(e) {
			continue
		}
		name := term.DottedName(e.Identifier)
		switch earlier, repeated := locations[name]; {
		case !repeated:
			wanted = append(wanted, e)
			locations[name] = e.Location
		case earlier != e.Location:
			im.report.fail(e.Identifier, fmt.Errorf("it is given twice: as %s, and as %s", earlier, e.Location))
		}
	}
	return append(wanted, importsource.Enclosing(wanted)...), nil
}

func (im *importer) readList() ([]importsource.Entry, error) {
	switch im.list {
	case "":
		return nil, nil
	case "-":
		return importsource.ParseList(im.stdin())
	}
	path, err := input.Path(im.list)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return importsource.ParseList(file)
}

func (im *importer) openCatalog(ctx context.Context) (err error) {
	if im.from.Token == "" && im.from.Credential == "" {
		im.from.Token, im.from.Credential = term.Getenv(fromTokenVariable), term.Getenv(fromCredentialVariable)
	}
	im.catalog, err = importsource.Open(ctx, im.from)
	return err
}

// readCatalog leaves out the tables and views that it cannot locate, which it reports.
func (im *importer) readCatalog(ctx context.Context, phase string) ([]importsource.Entry, error) {
	im.Notes.Line("Listing %s", im.from.URI)
	listing, err := im.catalog.List(ctx, im.filter)
	if err != nil {
		return nil, err
	}
	for _, problem := range listing.Problems {
		im.report.fail(problem.Identifier, problem.Err)
	}
	if listing.Flat != nil {
		im.report.warn(spec.Identifier{}, "nested namespaces, if there are any, were not found: "+listing.Flat.Error())
	}
	entries := listing.Entries
	err = im.each(ctx, im.StartProgress(phase, len(entries)), entries,
		func(ctx context.Context, e *importsource.Entry) (err error) {
			if e.Kind != spec.KindNamespace {
				e.Location, err = im.catalog.Locate(ctx, *e)
			}
			return err
		})
	return slices.DeleteFunc(entries, func(e importsource.Entry) bool {
		return e.Kind != spec.KindNamespace && e.Location == ""
	}), err
}

var errSourceChanged = errors.New("at the source during the import")

// confirmSource reads the catalog again, and reports each table and view that is not as it was.
func (im *importer) confirmSource(ctx context.Context, before []importsource.Entry) error {
	after, err := im.readCatalog(ctx, "Reading the source again")
	if err != nil || len(im.report.Failures) > 0 {
		return err
	}
	changed := func(e importsource.Entry, how string) {
		err := fmt.Errorf("it was %s %w", how, errSourceChanged)
		if im.allowChanges {
			im.report.warn(e.Identifier, err.Error())
		} else {
			im.report.fail(e.Identifier, err)
		}
	}
	earlier := locationsOf(before)
	for _, e := range after {
		switch location, existed := earlier[term.DottedName(e.Identifier)]; {
		case e.Location == "":
		case !existed:
			changed(e, "created")
		case location != e.Location:
			changed(e, "changed")
		}
	}
	later := locationsOf(after)
	for _, e := range before {
		if e.Location != "" && later[term.DottedName(e.Identifier)] == "" {
			changed(e, "dropped")
		}
	}
	return nil
}

func locationsOf(entries []importsource.Entry) map[string]string {
	locations := map[string]string{}
	for _, e := range entries {
		if e.Location != "" {
			locations[term.DottedName(e.Identifier)] = e.Location
		}
	}
	return locations
}
