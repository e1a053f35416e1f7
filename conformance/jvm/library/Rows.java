import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.SingleValueParser;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;

/**
 * Reads and writes with the Java library alone, which knows types that Spark lacks. A table's first column is the
 * long id, and values come in Iceberg's JSON form.
 */
public final class Rows {
  private Rows() {}

  /** Appends a file for each line, in one commit. */
  public static void append(Table table, String lines) throws IOException {
    var writers = new GenericFileWriterFactory.Builder(table).dataFileFormat(FileFormat.PARQUET).build();
    Types.StructType type = table.schema().asStruct();
    AppendFiles commit = table.newFastAppend();
    for (String line : lines.split("\n")) {
      StructLike row = (StructLike) SingleValueParser.fromJson(type, line);
      PartitionKey partition = new PartitionKey(table.spec(), table.schema());
      partition.partition(row);
      String location = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet");
      var file = table.encryption().encrypt(table.io().newOutputFile(location));
      var writer = writers.newDataWriter(file, table.spec(), partition);
      try (writer) {
        writer.write((Record) generic(type, row));
      }
      commit.appendFile(writer.toDataFile());
    }
    commit.commit();
  }

  /** Removes the files whose bounds admit an id. */
  public static void delete(Table table, long id) throws IOException {
    var commit = table.newDelete();
    try (var tasks = table.newScan().filter(Expressions.equal("id", id)).planFiles()) {
      tasks.forEach(task -> commit.deleteFile(task.file()));
    }
    commit.commit();
  }

  /** Returns a line for each row: its id, a space, and its values. */
  public static String read(Table table) throws IOException {
    List<String> lines = new ArrayList<>();
    try (var rows = IcebergGenerics.read(table).build()) {
      // A row that was checked against delete files has its position as one more field.
      for (Record row : rows) {
        lines.add(row.get(0) + " " + table.schema().columns().stream().map(c -> text(row.getField(c.name()))).toList());
      }
    }
    return String.join("\n", lines);
  }

  /** Returns a line for each file that a scan for a value reads. A null column means every file. */
  public static String plan(Table table, String column, String json) throws IOException {
    List<String> lines = new ArrayList<>();
    try (var tasks = table.newScan().filter(filter(table, column, json)).includeColumnStats().planFiles()) {
      for (FileScanTask task : tasks) {
        DataFile file = task.file();
        lines.add(file.location() + " " + text(file.partition()) + "\t" + file.recordCount() + " "
            + text(file.lowerBounds()) + text(file.upperBounds()) + text(file.nullValueCounts()));
      }
    }
    return String.join("\n", lines);
  }

  private static Expression filter(Table table, String column, String json) {
    if (column == null) {
      return Expressions.alwaysTrue();
    }
    Type type = table.schema().findType(column);
    Object value = SingleValueParser.fromJson(type, json);
    if (value == null) {
      return Expressions.isNull(column);
    }
    if (type.typeId() == Type.TypeID.TIMESTAMP_NANO) {
      return Expressions.predicate(Expression.Operation.EQ, column, Expressions.nanos((Long) value));
    }
    return Expressions.equal(column, value);
  }

  private static Object generic(Type type, Object value) {
    if (value == null || !type.isStructType()) {
      return GenericDataUtil.internalToGeneric(type, value);
    }
    Record record = GenericRecord.create(type.asStructType());
    List<Types.NestedField> fields = type.asStructType().fields();
    for (int i = 0; i < fields.size(); i++) {
      record.set(i, generic(fields.get(i).type(), ((StructLike) value).get(i, Object.class)));
    }
    return record;
  }

  private static String text(Object value) {
    if (value instanceof StructLike struct) {
      List<String> values = new ArrayList<>();
      for (int i = 0; i < struct.size(); i++) {
        values.add(text(struct.get(i, Object.class)));
      }
      return values.toString();
    }
    if (value instanceof Map<?, ?> map) {
      Map<Object, String> sorted = new TreeMap<>();
      map.forEach((key, item) -> sorted.put(key, text(item)));
      return sorted.toString();
    }
    if (value instanceof ByteBuffer buffer) {
      return text(ByteBuffers.toByteArray(buffer));
    }
    return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(value);
  }
}
