import java.nio.file.Path;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.RESTCompatibilityKitCatalogTests;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The kit's namespace and table cases, with those switched on that its reference server fails. */
public class TableCases extends RESTCompatibilityKitCatalogTests {
  @Override
  protected boolean supportsNestedNamespaces() {
    return true;
  }

  @Override
  protected boolean supportsNamesWithSlashes() {
    return true;
  }

  @Override
  protected boolean supportsNamesWithDot() {
    return true;
  }

  @Override
  protected boolean supportsVariant() {
    return true;
  }

  /** The default is below /tmp, whatever the JVM's temp folder is. */
  @Override
  protected String baseTableLocation(TableIdentifier table) {
    return "file:" + Path.of(System.getProperty("java.io.tmpdir"), table.namespace().toString(), table.name());
  }

  /** Overriding drops the kit's {@code @Disabled}. */
  @Override
  @Test
  public void createTableInUniqueLocation() {
    super.createTableInUniqueLocation();
  }

  @AfterEach
  void emptyTheCatalog() {
    Leftovers.dropBelow(catalog(), Namespace.empty());
  }
}
