package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseTake(t *testing.T) {
	orders := []string{"sales", "orders"}
	for text, want := range map[string]take{
		"sales.orders=source":                     {name: orders, side: "source"},
		"sales.*=target":                          {name: []string{"sales"}, isNamespace: true, side: "target"},
		`sales."*"=target`:                        {name: []string{"sales", "*"}, side: "target"},
		"a=b=source":                              {name: []string{"a=b"}, side: "source"},
		"sales.orders[month=3/origin=J.K]=source": {name: orders, partitions: []string{"month=3/origin=J.K"}, side: "source"},
		`"a[0]"=source`:                           {name: []string{"a[0]"}, side: "source"},
		`"a[0]"[tag=[x]]=source`:                  {name: []string{"a[0]"}, partitions: []string{"tag=[x]"}, side: "source"},
	} {
		got, err := parseTake(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{
		"", "source", "orders", "orders=mine", "=source", "a..b=source", "orders[]=source", "orders[month=3=source",
	} {
		_, err := parseTake(text)
		require.Error(t, err, text)
	}
}
