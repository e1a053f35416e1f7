package importsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/icefork/icefork/spec"
)

// Catalog is an Iceberg REST catalog. It is safe for concurrent use.
type Catalog struct {
	*connection
	// root is the address under which the namespaces are, and separator joins their levels.
	root, separator string
	// endpoints is empty if the catalog does not say which it has.
	endpoints []string
	parallel  int
}

// Open fetches a catalog's configuration. It ignores any address in the response, so that the secrets go only to the
// addresses in config.
func Open(ctx context.Context, config Config) (*Catalog, error) {
	config.URI = strings.TrimRight(config.URI, "/")
	conn, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Defaults, Overrides map[string]string
		Endpoints           []string
	}
	query := url.Values{}
	if config.Warehouse != "" {
		query.Set("warehouse", config.Warehouse)
	}
	if err := conn.get(ctx, config.URI+"/v1/config", query, &answer); err != nil {
		return nil, fmt.Errorf("%s/v1/config: %w", config.URI, err)
	}
	setting := func(key string) string { return cmp.Or(answer.Overrides[key], answer.Defaults[key]) }
	c := &Catalog{
		connection: conn, root: config.URI + "/v1", endpoints: answer.Endpoints, parallel: max(config.Parallel, 1),
		separator: cmp.Or(unescape(setting("namespace-separator")), "\x1f"),
	}
	// A prefix may have several segments, and comes encoded or not.
	for segment := range strings.FieldsFuncSeq(setting("prefix"), func(r rune) bool { return r == '/' }) {
		c.root += "/" + escape(unescape(segment))
	}
	return c, nil
}

// escape leaves no plus, which Java would read as a space.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (c *Catalog) address(namespace spec.Namespace) string {
	return c.root + "/namespaces/" + escape(strings.Join(namespace, c.separator))
}

// Locate returns where the present metadata file of a table or view is.
func (c *Catalog) Locate(ctx context.Context, e Entry) (string, error) {
	var answer struct {
		Location string `json:"metadata-location"`
	}
	query := url.Values{}
	if e.Kind == spec.KindTable {
		query.Set("snapshots", "refs")
	}
	err := c.get(ctx, fmt.Sprintf("%s/%ss/%s", c.address(e.Namespace), e.Kind, escape(e.Name)), query, &answer)
	if err != nil {
		return "", err
	}
	if answer.Location == "" {
		return "", errors.New("the source names no metadata file for it")
	}
	return answer.Location, nil
}

func (c *Catalog) properties(ctx context.Context, namespace spec.Namespace) (map[string]string, error) {
	var answer struct{ Properties map[string]string }
	err := c.get(ctx, c.address(namespace), nil, &answer)
	return answer.Properties, err
}

// page is one page of any list.
type page struct {
	Namespaces  []spec.Namespace
	Identifiers []spec.Identifier
	Next        string `json:"next-page-token"`
}

// pages returns a whole list as one page. Only a missing token ends it: any page may be empty.
func (c *Catalog) pages(ctx context.Context, address string, parameters url.Values) (all page, err error) {
	query, asked := url.Values{}, map[string]bool{}
	maps.Copy(query, parameters)
	for {
		var next page
		if err := c.get(ctx, address, query, &next); err != nil {
			return all, err
		}
		all.Namespaces = append(all.Namespaces, next.Namespaces...)
		all.Identifiers = append(all.Identifiers, next.Identifiers...)
		if next.Next == "" {
			return all, nil
		}
		if asked[next.Next] {
			return all, errors.New("the source's pages go round in a circle")
		}
		asked[next.Next] = true
		query.Set("pageToken", next.Next)
	}
}

func (c *Catalog) children(ctx context.Context, parent spec.Namespace) (children []Entry, err error) {
	query := url.Values{}
	if len(parent) > 0 {
		query.Set("parent", strings.Join(parent, c.separator))
	}
	all, err := c.pages(ctx, c.root+"/namespaces", query)
	for _, levels := range all.Namespaces {
		// A catalog without nesting may ignore the parent, and list the top again.
		if child := namespaceEntry(levels); len(levels) > len(parent) && child.Under(parent) {
			children = append(children, child)
		}
	}
	return children, err
}

func (c *Catalog) relations(
	ctx context.Context, kind spec.Kind, namespace spec.Namespace,
) (entries []Entry, err error) {
	optional := kind == spec.KindView && !slices.Contains(c.endpoints, "GET /v1/{prefix}/namespaces/{namespace}/views")
	if optional && len(c.endpoints) > 0 {
		return nil, nil
	}
	all, err := c.pages(ctx, fmt.Sprintf("%s/%ss", c.address(namespace), kind), nil)
	if optional && (isUnsupported(err) || statusOf(err) == http.StatusNotFound) {
		return nil, nil
	}
	for _, id := range all.Identifiers {
		if id.Name == "" {
			return nil, fmt.Errorf("the source lists a %s without a name", kind)
		}
		entries = append(entries, Entry{Kind: kind, Identifier: spec.Identifier{Namespace: namespace, Name: id.Name}})
	}
	return entries, err
}

// isUnsupported reports whether err has a status with which catalogs reject what they do not implement.
func isUnsupported(err error) bool {
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented,
	}, statusOf(err))
}
