package laketest

import (
	"strings"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec"
)

// Orders is the table that helpers mean unless they take another.
const Orders = "sales.orders"

// OrdersID is the identifier of Orders.
var OrdersID = ID(Orders)

// ID splits the dotted name of a table, view or function.
func ID(dotted string) spec.Identifier {
	levels := strings.Split(dotted, ".")
	last := len(levels) - 1
	return spec.Identifier{Namespace: levels[:last:last], Name: levels[last]}
}

// NamespaceID splits the dotted name of a namespace.
func NamespaceID(dotted string) spec.Identifier {
	return spec.Identifier{Namespace: strings.Split(dotted, ".")}
}

// Name is an identifier at a ref. It panics on a malformed ref, since any goroutine may call it.
func (l *Lake) Name(at string, id spec.Identifier) catalog.Name {
	parsed, err := ref.Parse(at)
	if err != nil {
		panic(err)
	}
	return catalog.Name{Ref: parsed, Identifier: id}
}

// Pairs makes a map of keys and values that alternate.
func Pairs(keysAndValues ...string) map[string]string {
	pairs := map[string]string{}
	for i := 0; i < len(keysAndValues); i += 2 {
		pairs[keysAndValues[i]] = keysAndValues[i+1]
	}
	return pairs
}
