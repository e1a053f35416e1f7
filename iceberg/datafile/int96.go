package datafile

import (
	"encoding/binary"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// readInt96AsBytes declares the timestamps of Hive and Spark to be 12 bytes, which are encoded alike. The library
// would read them as nanoseconds, and so refuse the years 1 and 9999, which such tables often have.
func readInt96AsBytes(meta *metadata.FileMetaData) error {
	const fixedLenByteArray = 7 // as Parquet numbers its types
	found := false
	for _, element := range meta.FileMetaData.Schema {
		if element.IsSetType() && parquet.Type(element.GetType()) == parquet.Types.Int96 {
			*element.Type, element.TypeLength, found = fixedLenByteArray, new(int32(parquet.Int96SizeBytes)), true
		}
	}
	if !found {
		return nil
	}
	root, err := schema.FromParquet(meta.FileMetaData.Schema)
	if err == nil {
		meta.Schema = schema.NewSchema(root.(*schema.GroupNode))
	}
	return err
}

// int96Times reads values that are the nanoseconds of a day, and then its Julian number.
func int96Times(values *array.FixedSizeBinary, unit time.Duration) func(int) int64 {
	const julianDayOfEpoch = 2_440_588
	nanoseconds := func(i int) int64 { return int64(binary.LittleEndian.Uint64(values.Value(i))) }
	timeOfDay, ticksPerDay := rescaled(nanoseconds, time.Nanosecond, unit), int64(secondsPerDay*time.Second/unit)
	return func(i int) int64 {
		days := int64(int32(binary.LittleEndian.Uint32(values.Value(i)[8:]))) - julianDayOfEpoch
		return days*ticksPerDay + timeOfDay(i)
	}
}
