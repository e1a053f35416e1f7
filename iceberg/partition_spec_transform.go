package iceberg

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/icefork/icefork/iceberg/internal/rawjson"
)

// parseTransform reads the transform of a partition or sort field. One that is
// unknown is kept as it is: the format lets readers ignore it.
func parseTransform(o *rawjson.Object) string {
	written := o.Text("transform")
	lower := strings.ToLower(written)
	switch family := typeFamily(lower); family {
	case "identity", "void", "year", "month", "day", "hour":
		if lower != family {
			o.Failf("transform %q takes no parameter", written)
		}
		return lower
	case "bucket", "truncate":
		digits := strings.TrimSuffix(strings.TrimPrefix(lower, family+"["), "]")
		width, err := strconv.ParseUint(digits, 10, 31)
		if err != nil || width == 0 || !strings.HasSuffix(lower, "]") {
			o.Failf("transform %q needs a positive 32-bit width, as in %s[16]", written, family)
		}
		return fmt.Sprintf("%s[%d]", family, width)
	case "":
		o.Failf("transform %q has no name", written)
	}
	// Java reads a number in brackets before it looks at the name.
	if _, parameter, found := strings.Cut(strings.TrimSuffix(written, "]"), "["); found &&
		strings.Trim(parameter, "0123456789") == "" {
		if _, err := strconv.ParseUint(parameter, 10, 31); err != nil {
			o.Failf("transform %q needs a 32-bit parameter", written)
		}
	}
	return written
}

// checkTransformSource refuses a column that the transform cannot take.
func checkTransformSource(transform string, source *schemaField) error {
	family := typeFamily(source.Type)
	timestamp := strings.HasPrefix(family, "timestamp")
	fits := source.isPrimitive()
	switch typeFamily(transform) {
	case "identity":
		fits = fits && family != "geometry" && family != "geography"
	case "year", "month", "day":
		fits = timestamp || family == "date"
	case "hour":
		fits = timestamp
	case "bucket":
		fits = timestamp || isTruncatable(family) || family == "date" || family == "time" || family == "fixed" ||
			family == "uuid"
	case "truncate":
		fits = isTruncatable(family)
	}
	if !fits {
		return fmt.Errorf("invalid source type %s of %s for transform %s", source.Type, source.Name, transform)
	}
	return nil
}

func isTruncatable(family string) bool {
	return family == "int" || family == "long" || family == "decimal" || family == "string" || family == "binary"
}
