//go:build conformance && unix

package robustness

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/icefork/icefork/conformance/parts"
)

const formatVersion = 2

// standIn is the content of every data file. Their bounds are apart, so the catalog never opens one.
const standIn = "rows"

type object = map[string]any

func tableSchema() *iceberg.Schema {
	return iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.PrimitiveTypes.Int64})
}

// metadata is what a writer needs of a table.
type metadata struct {
	UUID       string            `json:"table-uuid"`
	Sequence   int64             `json:"last-sequence-number"`
	Properties map[string]string `json:"properties"`
	Refs       map[string]struct {
		ID int64 `json:"snapshot-id"`
	} `json:"refs"`
	Snapshots []struct {
		ID           int64  `json:"snapshot-id"`
		ManifestList string `json:"manifest-list"`
	} `json:"snapshots"`
}

// table is a loaded table. Its counts come from the manifests.
type table struct {
	metadata
	current     *int64
	manifests   []iceberg.ManifestFile
	rows, files int64
}

// tableFiles reads and writes manifests as an engine does, straight from storage.
type tableFiles struct {
	storage *s3.Client
	// cache holds what was made of each file, by its location.
	cache sync.Map
}

func keyOf(location string) *string {
	return new(strings.TrimPrefix(location, "s3://"+parts.S3Bucket+"/"))
}

func parsed[T any](
	ctx context.Context, f *tableFiles, location string, parse func(io.Reader) (T, error),
) (result T, err error) {
	if known, ok := f.cache.Load(location); ok {
		return known.(T), nil
	}
	stored, err := f.storage.GetObject(ctx, &s3.GetObjectInput{Bucket: aws.String(parts.S3Bucket), Key: keyOf(location)})
	if err != nil {
		return result, fmt.Errorf("read %s, which a table refers to: %w", location, err)
	}
	defer stored.Body.Close()
	if result, err = parse(stored.Body); err != nil {
		return result, fmt.Errorf("parse %s: %w", location, err)
	}
	f.cache.Store(location, result)
	return result, nil
}

func (f *tableFiles) open(ctx context.Context, m metadata) (t table, err error) {
	t.metadata = m
	for _, snapshot := range m.Snapshots {
		if snapshot.ID == m.Refs["main"].ID {
			t.current = &snapshot.ID
			if t.manifests, err = parsed(ctx, f, snapshot.ManifestList, iceberg.ReadManifestList); err != nil {
				return t, err
			}
		}
	}
	for _, manifest := range t.manifests {
		live, err := parsed(ctx, f, manifest.FilePath(), func(r io.Reader) ([]iceberg.ManifestEntry, error) {
			return iceberg.ReadManifest(manifest, r, true)
		})
		if err != nil {
			return t, err
		}
		for _, entry := range live {
			t.rows, t.files = t.rows+entry.DataFile().Count(), t.files+1
		}
	}
	return t, nil
}

// prepareAppend writes the files of an append, and returns the requirements and updates that commit it.
func (f *tableFiles) prepareAppend(ctx context.Context, t table, count int64) (object, error) {
	id, sequence := 1+rand.Int64N(1<<62), t.Sequence+1
	dataPath := fmt.Sprintf("%s/%d.parquet", t.Properties["write.data.path"], id)
	manifestPath := fmt.Sprintf("%s/%d-m0.avro", t.Properties["write.metadata.path"], id)
	listPath := fmt.Sprintf("%s/snap-%d.avro", t.Properties["write.metadata.path"], id)

	data, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, iceberg.EntryContentData, dataPath,
		iceberg.ParquetFile, nil, nil, nil, count, int64(len(standIn)))
	if err != nil {
		return nil, err
	}
	// The file stands for the numbers from its snapshot's id on.
	lower, _ := iceberg.Int64Literal(id).MarshalBinary()
	upper, _ := iceberg.Int64Literal(id + count - 1).MarshalBinary()
	data.ValueCounts(map[int]int64{1: count}).NullValueCounts(map[int]int64{1: 0}).
		LowerBoundValues(map[int][]byte{1: lower}).UpperBoundValues(map[int][]byte{1: upper})
	var manifest, list bytes.Buffer
	entries := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &id, nil, nil, data.Build())}
	added, err := iceberg.WriteManifest(manifestPath, &manifest, formatVersion, *iceberg.UnpartitionedSpec, tableSchema(),
		id, entries)
	if err != nil {
		return nil, err
	}
	f.cache.Store(manifestPath, entries)
	if err := iceberg.WriteManifestList(formatVersion, &list, id, t.current, &sequence, 0,
		append([]iceberg.ManifestFile{added}, t.manifests...)); err != nil {
		return nil, err
	}
	for location, content := range map[string][]byte{
		dataPath: []byte(standIn), manifestPath: manifest.Bytes(), listPath: list.Bytes(),
	} {
		put := &s3.PutObjectInput{Bucket: aws.String(parts.S3Bucket), Key: keyOf(location), Body: bytes.NewReader(content)}
		if _, err := f.storage.PutObject(ctx, put); err != nil {
			return nil, fmt.Errorf("write %s: %w", location, err)
		}
	}

	text := func(n int64) string { return strconv.FormatInt(n, 10) }
	snapshot := object{
		"snapshot-id": id, "sequence-number": sequence, "timestamp-ms": time.Now().UnixMilli(), "manifest-list": listPath,
		"summary": object{
			"operation": "append", "added-data-files": "1", "added-records": text(count),
			"total-records": text(t.rows + count), "total-data-files": text(t.files + 1), "total-delete-files": "0",
			"total-files-size": text((t.files + 1) * int64(len(standIn))),
		},
	}
	if t.current != nil {
		snapshot["parent-snapshot-id"] = *t.current
	}
	return object{
		"requirements": []object{
			{"type": "assert-table-uuid", "uuid": t.UUID},
			{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": t.current},
		},
		"updates": []object{
			{"action": "add-snapshot", "snapshot": snapshot},
			{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id},
		},
	}, nil
}
