import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.rest.RESTCatalog;

/** The kit clears a fixed list of namespaces only, so what one case left could fail the next. */
final class Leftovers {
  private Leftovers() {}

  static void dropBelow(RESTCatalog catalog, Namespace parent) {
    for (Namespace namespace : catalog.listNamespaces(parent)) {
      dropBelow(catalog, namespace);
      catalog.listViews(namespace).forEach(catalog::dropView);
      catalog.listTables(namespace).forEach(table -> catalog.dropTable(table, false));
      catalog.dropNamespace(namespace);
    }
  }
}
