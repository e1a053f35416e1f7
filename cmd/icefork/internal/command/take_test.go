package command

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseTake(t *testing.T) {
	orders := []string{"sales", "orders"}
	for text, want := range map[string]Take{
		"sales.orders=source":                     {Name: orders, Side: "source"},
		"sales.*=target":                          {Name: []string{"sales"}, IsNamespace: true, Side: "target"},
		`sales."*"=target`:                        {Name: []string{"sales", "*"}, Side: "target"},
		"a=b=source":                              {Name: []string{"a=b"}, Side: "source"},
		"sales.orders[month=3/origin=J.K]=source": {Name: orders, Partitions: []string{"month=3/origin=J.K"}, Side: "source"},
		"sales.orders[(unpartitioned)]=source":    {Name: orders, Partitions: []string{"(unpartitioned)"}, Side: "source"},
		`"a[0]"=source`:                           {Name: []string{"a[0]"}, Side: "source"},
		`"a[0]"[tag=[x]]=source`:                  {Name: []string{"a[0]"}, Partitions: []string{"tag=[x]"}, Side: "source"},
	} {
		got, err := ParseTake(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{
		"", "source", "orders", "orders=mine", "=source", "a..b=source", "orders[]=source", "orders[month=3=source",
	} {
		_, err := ParseTake(text)
		require.Error(t, err, text)
	}
}
