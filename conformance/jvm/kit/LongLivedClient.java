import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Map;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.rest.RESTCatalog;

/** Keeps one catalog open, and lists its namespaces for each line of input. Its arguments are a URI and a credential. */
public class LongLivedClient {
  public static void main(String[] args) throws IOException {
    try (RESTCatalog catalog = open(args[0], args[1])) {
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
      while (input.readLine() != null) {
        try {
          System.out.println(catalog.listNamespaces());
        } catch (NotAuthorizedException refusal) {
          // Tokens are renewed in the background, which a call can overtake.
          System.out.println("refused");
        }
      }
    }
  }

  private static RESTCatalog open(String uri, String credential) {
    for (int attempt = 1; ; attempt++) {
      RESTCatalog catalog = new RESTCatalog();
      try {
        catalog.initialize(
            "icefork",
            Map.of("uri", uri, "credential", credential, "io-impl", "org.apache.iceberg.inmemory.InMemoryFileIO"));
        return catalog;
      } catch (NotAuthorizedException refusal) {
        // On a busy machine, loading classes can take longer than the first token lasts.
        if (attempt == 5) {
          throw refusal;
        }
      }
    }
  }
}
