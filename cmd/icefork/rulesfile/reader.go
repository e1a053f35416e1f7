package rulesfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/icefork/icefork/spec"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
	// mostValues stops aliases that repeat each other without end.
	mostValues = 1_000_000
	// mostMerges is how deep "<<" may nest.
	mostMerges = 32
)

// reader walks a document. It keeps the first mistake, and reads no further after it.
type reader struct {
	defaultNamespace spec.Namespace
	// lines has the line of each path that was read.
	lines  map[string]int
	visits int
	err    error
}

// value is a place in the document. Its path is spelled as in the server's errors: contracts[0].table.
type value struct {
	*reader
	node *yaml.Node
	path string
	line int
}

// fields says how to read each key of a mapping.
type fields map[string]func(value)

func (r *reader) at(node *yaml.Node, path string, line int) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	v := value{r, node, path, line}
	if r.visits++; r.visits > mostValues {
		v.refuse("the file holds too many values")
	}
	if tag := node.ShortTag(); !strings.HasPrefix(tag, "!!") {
		v.refuse("the YAML tag %s means nothing here; quote a value that starts with !", tag)
	}
	return v
}

func (v value) refuse(format string, args ...any) {
	if v.err != nil {
		return
	}
	where := fmt.Sprintf("line %d", v.line)
	if v.path != "" {
		where += ": " + v.path
	}
	v.err = fmt.Errorf("%s: %s", where, fmt.Sprintf(format, args...))
}

func (v value) isBlank() bool { return v.node.ShortTag() == nullTag && v.node.Value == "" }

// mapping reads each key by its entry in known. A null stands for a key that is left out.
func (v value) mapping(known fields, required ...string) {
	names := slices.Sorted(maps.Keys(known))
	if v.node.Kind != yaml.MappingNode {
		v.refuse("expected lines of key: value, with keys from %s", strings.Join(names, ", "))
		return
	}
	given := map[string]bool{}
	for _, p := range v.pairs(0) {
		read, isKnown := known[p.key.Value]
		if !isKnown {
			v.at(p.key, v.path, p.key.Line).refuse("unknown key %q: %s", p.key.Value, suggest(p.key.Value, names))
			return
		}
		field := v.at(p.value, strings.TrimPrefix(v.path+"."+p.key.Value, "."), p.key.Line)
		v.lines[field.path] = field.line
		if field.isBlank() {
			field.refuse("it has no value; give it one, or remove the key")
		} else if field.node.ShortTag() != nullTag && v.err == nil {
			given[p.key.Value] = true
			read(field)
		}
	}
	for _, name := range required {
		if !given[name] {
			v.refuse("%s is missing", name)
		}
	}
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping's own keys, and then those that "<<" brings in and that it does not override.
func (v value) pairs(depth int) []pair {
	if v.node.Kind != yaml.MappingNode || depth > mostMerges {
		v.refuse("<< must name another mapping")
	}
	if v.err != nil {
		return nil
	}
	var own, merged []pair
	seen := map[string]int{}
	for entry := range slices.Chunk(v.node.Content, 2) {
		key := v.at(entry[0], v.path, entry[0].Line)
		if line, repeated := seen[key.node.Value]; repeated {
			key.refuse("the key %q is already on line %d", key.node.Value, line)
		}
		seen[key.node.Value] = key.line
		if key.node.ShortTag() != mergeTag {
			own = append(own, pair{key.node, entry[1]})
			continue
		}
		sources := entry[1:]
		if entry[1].Kind == yaml.SequenceNode {
			sources = entry[1].Content
		}
		for _, source := range sources {
			merged = append(merged, v.at(source, v.path, key.line).pairs(depth+1)...)
		}
	}
	for _, p := range merged {
		if _, overridden := seen[p.key.Value]; !overridden {
			seen[p.key.Value] = p.key.Line
			own = append(own, p)
		}
	}
	return own
}

// suggest offers the key that differs from typed only in its style or its last letters, or else all of them.
func suggest(typed string, names []string) string {
	letters := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	bare := letters(strings.ToLower(typed))
	var similar []string
	for _, name := range names {
		if len(bare) > 2 && (strings.HasPrefix(letters(name), bare) || strings.HasPrefix(bare, letters(name))) {
			similar = append(similar, name)
		}
	}
	if len(similar) == 0 {
		return "the keys here are " + strings.Join(names, ", ")
	}
	distance := func(name string) int { return max(len(letters(name))-len(bare), len(bare)-len(letters(name))) }
	return fmt.Sprintf("did you mean %s?", slices.MinFunc(similar, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) }))
}

// list reads a sequence, each item with read.
func list[T any](v value, read func(value) T) []T {
	if v.node.Kind != yaml.SequenceNode {
		v.refuse(`expected a list: write [a, b], or each item on a line after "- "`)
		return nil
	}
	var items []T
	for i, node := range v.node.Content {
		item := v.at(node, fmt.Sprintf("%s[%d]", v.path, i), node.Line)
		v.lines[item.path] = item.line
		if item.node.ShortTag() == nullTag {
			item.refuse("the item is empty")
		}
		if v.err != nil {
			return nil
		}
		items = append(items, read(item))
	}
	return items
}
