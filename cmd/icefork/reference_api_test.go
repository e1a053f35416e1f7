package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec"
)

func (p *page) api(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData(spec.OpenAPI())
	require.NoError(t, err)
	p.paragraph("# API reference\n\nFrom [openapi.yaml](../../spec/openapi.yaml), which a server also serves at " +
		"`/v1/openapi.yaml`.")
	p.paragraph("%s", document.Info.Description)

	for _, tag := range document.Tags {
		p.paragraph("## Calls: %s\n\n%s", tag.Name, tag.Description)
		for _, route := range slices.Sorted(maps.Keys(document.Paths.Map())) {
			for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"} {
				if o := document.Paths.Value(route).GetOperation(method); o != nil && slices.Contains(o.Tags, tag.Name) {
					p.operation(method+" "+route, o)
				}
			}
		}
	}

	p.paragraph("## Headers")
	var headers [][]string
	for _, name := range slices.Sorted(maps.Keys(document.Components.Parameters)) {
		if header := document.Components.Parameters[name].Value; header.In == openapi3.ParameterInHeader {
			headers = append(headers, []string{code(header.Name), header.Description})
		}
	}
	p.table([]string{"Header", "Meaning"}, headers)

	p.paragraph("## Types\n\nA field in bold is always there.")
	for _, name := range slices.Sorted(maps.Keys(document.Components.Schemas)) {
		if schema := document.Components.Schemas[name].Value; len(schema.Properties) > 0 {
			p.paragraph("### %s\n\n%s", name, schema.Description)
			p.fields(schema)
		}
	}
}

func (p *page) operation(title string, o *openapi3.Operation) {
	p.paragraph("### `%s`\n\n%s. %s", title, o.Summary, o.Description)
	var rows [][]string
	for _, parameter := range o.Parameters {
		if query := parameter.Value; query.In == openapi3.ParameterInQuery {
			rows = append(rows, []string{code("?" + query.Name), typeOf(query.Schema), query.Description})
		}
	}
	if o.RequestBody != nil {
		rows = append(rows, []string{"body", contentOf(o.RequestBody.Value.Content), o.RequestBody.Value.Description})
	}
	var refusals []string
	for _, status := range slices.Sorted(maps.Keys(o.Responses.Map())) {
		if answer := o.Responses.Value(status).Value; status < "400" {
			rows = append(rows, []string{status, contentOf(answer.Content), *answer.Description})
		} else {
			refusals = append(refusals, status)
		}
	}
	p.table([]string{"Part", "Type", "Meaning"}, append(rows, []string{"errors", "", strings.Join(refusals, ", ")}))
}

func (p *page) fields(schema *openapi3.Schema) {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field, label := schema.Properties[name], code(name)
		if slices.Contains(schema.Required, name) {
			label = "**" + label + "**"
		}
		meaning := field.Value.Description
		if field.Ref != "" && len(field.Value.Properties) > 0 {
			meaning = "" // it stands under the type's own heading
		}
		rows = append(rows, []string{label, typeOf(field), meaning})
	}
	p.table([]string{"Field", "Type", "Meaning"}, rows)
}

func contentOf(content openapi3.Content) string {
	if body := content.Get("application/json"); body != nil && body.Schema != nil {
		return typeOf(body.Schema)
	}
	return code(strings.Join(slices.Sorted(maps.Keys(content)), ", "))
}

func typeOf(ref *openapi3.SchemaRef) (text string) {
	switch schema := ref.Value; {
	case len(schema.Properties) > 0 && ref.Ref != "":
		return fmt.Sprintf("[%s](#%s)", path.Base(ref.Ref), strings.ToLower(path.Base(ref.Ref)))
	case len(schema.Properties) > 0:
		text = "object of `" + strings.Join(slices.Sorted(maps.Keys(schema.Properties)), "`, `") + "`"
	case schema.Items != nil:
		text = "list of " + typeOf(schema.Items)
	case len(schema.AllOf) == 1:
		text = typeOf(schema.AllOf[0])
	case len(schema.Enum) > 0:
		for _, value := range schema.Enum {
			text = strings.TrimPrefix(text+", "+code(fmt.Sprint(value)), ", ")
		}
	default:
		text = cmp.Or(schema.Format, strings.Join(schema.Type.Slice(), " or "), "any")
	}
	if ref.Value.Default != nil {
		text += fmt.Sprintf(" (default `%v`)", ref.Value.Default)
	}
	return text
}
