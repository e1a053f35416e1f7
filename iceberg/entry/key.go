package entry

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Key is a name in its stored form: each level of the enclosing namespace
// followed by 0x01, then 0x00, the class, and the name itself.
//
// So a namespace sorts before its contents, its children of one class are
// adjacent, and everything beneath it shares a prefix.
type Key string

// Class is a set of names. Tables and views share one, so neither can take the other's name.
type Class byte

// The classes.
const (
	Functions  Class = 'f'
	Namespaces Class = 'n'
	Relations  Class = 'r'
)

const (
	levelEnd  = "\x01"
	nameStart = "\x00"

	maxNameBytes = 255
	maxLevels    = 16
)

// Beneath is the prefix of everything in the namespace, at any depth.
func Beneath(namespace spec.Namespace) string {
	if len(namespace) == 0 {
		return ""
	}
	return strings.Join(namespace, levelEnd) + levelEnd
}

// In is the prefix of the namespace's own children of this class.
func (c Class) In(namespace spec.Namespace) string {
	return Beneath(namespace) + nameStart + string(c)
}

// Key checks the identifier and returns its key in this class.
func (c Class) Key(id spec.Identifier) (Key, error) {
	if err := CheckNamespace(id.Namespace); err != nil {
		return "", err
	}
	if err := checkName("name", id.Name); err != nil {
		return "", err
	}
	return Key(c.In(id.Namespace) + id.Name), nil
}

// NamespaceKey checks the namespace and returns its key.
func NamespaceKey(namespace spec.Namespace) (Key, error) {
	if err := CheckNamespace(namespace); err != nil {
		return "", err
	}
	return namespaceKey(namespace), nil
}

func namespaceKey(namespace spec.Namespace) Key {
	last := len(namespace) - 1
	return Key(Namespaces.In(namespace[:last]) + namespace[last])
}

// CheckNamespace refuses a namespace that cannot be stored.
func CheckNamespace(namespace spec.Namespace) error {
	if len(namespace) == 0 || len(namespace) > maxLevels {
		return fault.BadRequest.Errorf("a namespace has 1 to %d levels, not %d", maxLevels, len(namespace))
	}
	for _, level := range namespace {
		if err := checkName("namespace level", level); err != nil {
			return err
		}
	}
	return nil
}

func checkName(what, name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return fault.BadRequest.Errorf("a %s cannot be blank", what)
	case len(name) > maxNameBytes:
		return fault.BadRequest.Errorf("the %s %.40q… is longer than %d bytes", what, name, maxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fault.BadRequest.Errorf("the %s %q holds a control character or is not UTF-8", what, name)
	}
	return nil
}

func (k Key) split() (enclosing spec.Namespace, class Class, name string) {
	levels, rest, _ := strings.Cut(string(k), nameStart)
	if levels != "" {
		enclosing = strings.Split(strings.TrimSuffix(levels, levelEnd), levelEnd)
	}
	return enclosing, Class(rest[0]), rest[1:]
}

// Class returns the class of the key.
func (k Key) Class() Class { return Class(k[strings.Index(string(k), nameStart)+1]) }

// Identifier returns the key's public form, in which a namespace has no name.
func (k Key) Identifier() spec.Identifier {
	enclosing, class, name := k.split()
	if class == Namespaces {
		return spec.Identifier{Namespace: slices.Concat(enclosing, []string{name})}
	}
	return spec.Identifier{Namespace: enclosing, Name: name}
}

// Parent returns the key of the enclosing namespace, or "" at the top.
func (k Key) Parent() Key {
	enclosing, _, _ := k.split()
	if len(enclosing) == 0 {
		return ""
	}
	return namespaceKey(enclosing)
}

// String returns the dotted name.
func (k Key) String() string { return k.Identifier().String() }

// KeysOf checks the identifier and returns the keys that it can stand for: a
// namespace's if it has no name, and otherwise a table's or view's and a function's.
func KeysOf(id spec.Identifier) ([]Key, error) {
	if id.Name == "" {
		key, err := NamespaceKey(id.Namespace)
		return []Key{key}, err
	}
	relation, err := Relations.Key(id)
	if err != nil {
		return nil, err
	}
	return []Key{relation, Key(Functions.In(id.Namespace) + id.Name)}, nil
}

// Namespace returns the namespace that the key names, or lies in.
func (k Key) Namespace() spec.Namespace { return k.Identifier().Namespace }
