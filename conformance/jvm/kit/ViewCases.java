import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.rest.RESTCompatibilityKitViewCatalogTests;
import org.junit.jupiter.api.AfterEach;

/** The kit's view cases. */
public class ViewCases extends RESTCompatibilityKitViewCatalogTests {
  @AfterEach
  void emptyTheCatalog() {
    Leftovers.dropBelow(catalog(), Namespace.empty());
  }
}
