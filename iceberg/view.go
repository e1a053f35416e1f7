package iceberg

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const viewFormatVersion = 1

// View is a view's metadata document. It keeps the fields that it does not
// know. It is immutable, and safe to share between goroutines.
type View struct {
	UUID       string
	Location   string
	Properties map[string]string

	schemas          []*Schema
	currentVersionID int
	versions         []*ViewVersion
	log              []viewLogEntry
	unknown          string
	encoded          []byte
}

// viewLogEntry records when a version became the current one.
type viewLogEntry struct {
	timestampMS int64
	versionID   int
}

// ParseView reads a view's metadata file, plain or gzipped. Invalid metadata is a fault.BadRequest.
func ParseView(data []byte) (*View, error) { return readMetadataFile(data, "view metadata", parseView) }

// JSON returns the compact document. The caller must not change it.
func (v *View) JSON() []byte { return v.encoded }

// SQL returns the current version's query, once for each dialect.
func (v *View) SQL() []string {
	var texts []string
	for _, query := range v.version(v.currentVersionID).queries {
		texts = append(texts, query.sql)
	}
	return texts
}

func (v *View) version(id int) *ViewVersion {
	return itemWithID(v.versions, (*ViewVersion).versionID, id)
}

func parseView(o *jsonObject) *View {
	o.check(checkViewFormatVersion(o.integer("format-version")))
	v := &View{
		UUID:             o.text("view-uuid"),
		Location:         o.text("location"),
		Properties:       memberOr(o, "properties", (*jsonObject).textMap, map[string]string{}),
		schemas:          readObjects(o, "schemas", parseSchema),
		currentVersionID: o.integer("current-version-id"),
		versions:         readObjects(o, "versions", parseViewVersion),
		log: readObjects(o, "version-log", func(o *jsonObject) viewLogEntry {
			return viewLogEntry{timestampMS: o.long("timestamp-ms"), versionID: o.integer("version-id")}
		}),
		unknown: o.unread(),
	}
	if o.err == nil {
		o.check(v.validate())
		v.seal()
	}
	return v
}

func checkViewFormatVersion(version int) error {
	if version != viewFormatVersion {
		return fmt.Errorf("unsupported format version: v%d (supported: v%d)", version, viewFormatVersion)
	}
	return nil
}

func (v *View) validate() error {
	if v.Location == "" {
		return errors.New("location is missing")
	}
	if err := checkItemIDs("version", v.versions, (*ViewVersion).versionID, v.currentVersionID); err != nil {
		return err
	}
	return cmp.Or(
		checkUUID(v.UUID),
		checkItemIDs("schema", v.schemas, (*Schema).schemaID, v.version(v.currentVersionID).schemaID),
	)
}

func (v *View) seal() {
	w := &jsonWriter{}
	w.open('{')
	w.key("view-uuid").text(v.UUID)
	w.key("format-version").integer(viewFormatVersion)
	w.key("location").text(v.Location)
	w.key("properties").textMap(v.Properties)
	writeArray(w, "schemas", v.schemas, (*Schema).write)
	w.key("current-version-id").integer(v.currentVersionID)
	writeArray(w, "versions", v.versions, (*ViewVersion).write)
	writeArray(w, "version-log", v.log, func(entry viewLogEntry, w *jsonWriter) {
		w.open('{')
		w.key("timestamp-ms").long(entry.timestampMS)
		w.key("version-id").integer(entry.versionID)
		w.close('}')
	})
	w.splice(v.unknown)
	w.close('}')
	v.encoded = slices.Clip(w.buf)
}
