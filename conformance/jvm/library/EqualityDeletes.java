import java.io.IOException;
import java.util.UUID;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.encryption.EncryptedOutputFile;

/** Writes as Flink does, to a table with the columns id, p and v. Spark writes no equality deletes. */
public final class EqualityDeletes {
  private EqualityDeletes() {}

  /** Deletes an id from partition p and, unless v is null, adds its new row in the same commit. */
  public static void upsert(Table table, int id, String p, String v) throws IOException {
    Record row = GenericRecord.create(table.schema()).copy("id", id, "p", p, "v", v);
    Schema key = table.schema().select("id");
    GenericFileWriterFactory writers =
        new GenericFileWriterFactory.Builder(table)
            .dataFileFormat(FileFormat.PARQUET)
            .deleteFileFormat(FileFormat.PARQUET)
            .equalityFieldIds(new int[] {key.findField("id").fieldId()})
            .equalityDeleteRowSchema(key)
            .build();
    RowDelta commit = table.newRowDelta();

    // An equality delete reaches only the files of its own spec.
    for (PartitionSpec spec : table.specs().values()) {
      var deletes = writers.newEqualityDeleteWriter(newFile(table), spec, partition(spec, row));
      try (deletes) {
        deletes.write(GenericRecord.create(key).copy("id", id));
      }
      commit.addDeletes(deletes.toDeleteFile());
    }
    if (v != null) {
      var rows = writers.newDataWriter(newFile(table), table.spec(), partition(table.spec(), row));
      try (rows) {
        rows.write(row);
      }
      commit.addRows(rows.toDataFile());
    }
    commit.commit();
  }

  private static PartitionKey partition(PartitionSpec spec, Record row) {
    if (spec.isUnpartitioned()) {
      return null;
    }
    PartitionKey key = new PartitionKey(spec, row.struct().asSchema());
    key.partition(row);
    return key;
  }

  private static EncryptedOutputFile newFile(Table table) {
    String location = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet");
    return table.encryption().encrypt(table.io().newOutputFile(location));
  }
}
