package importsource

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/icefork/icefork/spec"
)

const plainList = "sales.orders,s3://b/o.json\nsales.eu.`a.é`,s3://b/a b.json\n"

func sameLists(t testing.TB) map[string]string {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plainList)
	require.NoError(t, err)
	return map[string]string{
		"plain":                    plainList,
		"UTF-16":                   utf16,
		"a mark and Windows lines": "\ufeff" + strings.ReplaceAll(plainList, "\n", "\r\n"),
		"a header and comments":    "# from; Glue\n\nName,Metadata Location\n" + plainList + "# end",
		"semicolons and spaces":    " sales.orders ; s3://b/o.json ;;\n;;;\nsales.eu.`a.é`; \"s3://b/a b.json\"",
		"three columns and tabs":   "sales\torders\ts3://b/o.json\nsales.eu\ta.é\ts3://b/a b.json\n",
		"columns in another order": "Table,Database,Location\norders,sales,s3://b/o.json\na.é,sales.eu,s3://b/a b.json\n",
		"the location first":       "location,name\ns3://b/o.json,sales.orders\ns3://b/a b.json,sales.eu.`a.é`\n",
		"Hive's titles":            "NAME,TBL_NAME,location\nsales,orders,s3://b/o.json\nsales.eu,a.é,s3://b/a b.json\n",
		"all of a JDBC catalog": "catalog_name,table_namespace,table_name,metadata_location,previous_metadata_location\n" +
			"prod,sales,orders,s3://b/o.json,s3://b/older.json\nprod,sales.eu,a.é,s3://b/a b.json,\n",
		"Excel's separator line": "sep=;\r\n" + strings.ReplaceAll(plainList, ",", ";"),
		"a separator of its own": "\ufeff\"sep=|\"\n" + strings.ReplaceAll(plainList, ",", "|"),
		"titles above the header": "Tables, by location\nExported;01/02/2024\nThe \"old\" caf\xe9\n\nname,location\n" +
			plainList,
		"a title with another separator": "Tables, all\n" + strings.ReplaceAll("name,location\n"+plainList, ",", ";"),
		"numbered rows":                  ",name,location\n0,sales.orders,s3://b/o.json\n1,sales.eu.`a.é`,s3://b/a b.json\n",
		"a repeated header":              "name,location\n" + strings.Replace(plainList, "\n", "\nname,location\n", 1),
		"spaces and quotes in names":     "sales ,orders,s3://b/o.json\nsales . eu,`a.é`,s3://b/a b.json\n",
		"all quoted":                     `"sales.orders","s3://b/o.json"` + "\n" + `"sales.eu.""a.é""","s3://b/a b.json"`,
	}
}

func TestAListReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, text := range sameLists(t) {
		entries, err := ParseList(strings.NewReader(text))
		require.NoError(t, err, name)
		require.Equal(t, []Entry{
			{Identifier: spec.Identifier{Namespace: spec.Namespace{"sales"}, Name: "orders"}, Location: "s3://b/o.json"},
			{Identifier: spec.Identifier{Namespace: spec.Namespace{"sales", "eu"}, Name: "a.é"}, Location: "s3://b/a b.json"},
		}, entries, name)
	}
}

func TestEveryBadLineOfAListIsNamed(t *testing.T) {
	_, err := ParseList(strings.NewReader(
		"sales.locations,None\nsales.fine,/f\nsales.alone\na..b,/f\nsales,,/f\na,b,c,/f\nsales.\"q\",/f\nname,location\n"))
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	require.Len(t, lines, 7)
	for i, want := range []string{
		"line 1: a row ends in", "line 3: a row is", "line 4: invalid name", "line 5: the name is blank", "line 6: a row is",
		"line 7", "line 8",
	} {
		require.Contains(t, lines[i], want)
	}

	_, err = ParseList(strings.NewReader("sales.caf\xe9,/f"))
	require.ErrorContains(t, err, "not UTF-8")
}

func TestATitleWithoutAHeaderIsNeverATable(t *testing.T) {
	for title, cause := range map[string]string{
		"Tables to import":    "put # before a title",
		"Exported,01/02/2024": `not in "01/02/2024"`,
	} {
		_, err := ParseList(strings.NewReader(title + "\n" + plainList))
		require.ErrorContains(t, err, "line 1: ")
		require.ErrorContains(t, err, cause)
	}
}

func TestAHeaderThatLeavesADoubtIsRefused(t *testing.T) {
	for _, header := range []string{
		"name,owner,location", "name,location,previous location", "namespace,location", "a,b,c,location", "id,name,location",
	} {
		_, err := ParseList(strings.NewReader(header + "\na,/b,/c\n"))
		require.ErrorContains(t, err, "line 1: the header does not say", header)
	}
}

func FuzzParseList(f *testing.F) {
	for _, text := range sameLists(f) {
		f.Add(text)
	}
	f.Add("\"open,/f\n,,\n\t\n")
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := ParseList(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, e := range entries {
			require.True(t, isLocation(e.Location))
			path, err := spec.SplitName(spec.JoinName(e.Path()))
			require.NoError(t, err)
			require.Equal(t, append(e.Namespace, e.Name), spec.Namespace(path))
		}
	})
}
