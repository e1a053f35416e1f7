//go:build conformance

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/iceberg-go"
)

const rowsPerFile, bytesPerFile = 10_000, 1 << 20

func tableSchema() *iceberg.Schema {
	return iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
		iceberg.NestedField{ID: 2, Name: "at", Type: iceberg.PrimitiveTypes.TimestampTz},
		iceberg.NestedField{ID: 3, Name: "customer", Type: iceberg.PrimitiveTypes.Int64},
		iceberg.NestedField{ID: 4, Name: "kind", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: 5, Name: "amount", Type: iceberg.DecimalTypeOf(12, 2)},
		iceberg.NestedField{ID: 6, Name: "payload", Type: iceberg.PrimitiveTypes.String},
	)
}

// snapshot appends one data file, which does not exist: no catalog opens it.
type snapshot struct {
	id, sequence int64
	// files counts the table's files after it.
	files        int64
	manifestList []byte
}

// snapshotID has the 19 digits of most ids, and is the same in every run.
func snapshotID(line int, sequence int64) int64 {
	return 1<<62 | rand.New(rand.NewPCG(uint64(line), uint64(sequence))).Int64()
}

// chain is a run of appends. The tables of a warehouse share its manifests, and each gets its own copies of the lists.
type chain []snapshot

// writeChain stores the manifests of the appends that follow a sequence number. Chains of different lines share no id.
func writeChain(files storage, line int, after int64, length int) (chain, error) {
	home := files.root() + "/manifests"
	if err := files.makeFolder(home); err != nil {
		return nil, err
	}
	made := make(chain, length)
	var manifests []iceberg.ManifestFile
	for i := range made {
		s := &made[i]
		s.files = int64(i + 1)
		s.sequence = after + s.files
		s.id = snapshotID(line, s.sequence)
		manifest, err := writeManifest(files, home, s)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
		var parent *int64
		if s.sequence > 1 {
			parent = new(snapshotID(line, s.sequence-1))
		}
		var list bytes.Buffer
		if err := iceberg.WriteManifestList(2, &list, s.id, parent, &s.sequence, 0, manifests); err != nil {
			return nil, err
		}
		s.manifestList = list.Bytes()
	}
	return made, nil
}

func writeManifest(files storage, home string, s *snapshot) (iceberg.ManifestFile, error) {
	spec := *iceberg.UnpartitionedSpec
	file, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData,
		fmt.Sprintf("%s/%05d.parquet", home, s.sequence),
		iceberg.ParquetFile, nil, nil, nil, rowsPerFile, bytesPerFile)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	location := fmt.Sprintf("%s/%d-m0.avro", home, s.id)
	entries := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &s.id, nil, nil, file.Build())}
	if _, err := iceberg.WriteManifest(location, &data, 2, spec, tableSchema(), s.id, entries); err != nil {
		return nil, err
	}
	listed := iceberg.NewManifestFile(2, location, int64(data.Len()), 0, s.id).SequenceNum(s.sequence, s.sequence).
		AddedFiles(1).AddedRows(rowsPerFile)
	return listed.Build(), files.put(location, data.Bytes())
}

// listIn is where the snapshot's manifest list lies for the table with that folder.
func (s snapshot) listIn(folder string) string {
	return fmt.Sprintf("%s/snap-%d-1-%08x-0000-4000-8000-%012x.avro", folder, s.id, s.id>>32, s.id&(1<<48-1))
}

// json has the summary that Java's library writes. A parent of 0 is none.
func (s snapshot) json(folder string, parent int64, at time.Time) string {
	parentMember := ""
	if parent != 0 {
		parentMember = fmt.Sprintf(`"parent-snapshot-id":%d,`, parent)
	}
	return fmt.Sprintf(`{"sequence-number":%d,"snapshot-id":%d,%s"timestamp-ms":%d,"summary":{"operation":"append",`+
		`"added-data-files":"1","added-records":"%d","added-files-size":"%d","changed-partition-count":"1",`+
		`"total-records":"%d","total-files-size":"%d","total-data-files":"%d",`+
		`"total-delete-files":"0","total-position-deletes":"0","total-equality-deletes":"0"},`+
		`"manifest-list":%q,"schema-id":0}`,
		s.sequence, s.id, parentMember, at.UnixMilli(), rowsPerFile, bytesPerFile, s.files*rowsPerFile, s.files*bytesPerFile,
		s.files, s.listIn(folder))
}
