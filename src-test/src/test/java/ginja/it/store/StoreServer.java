package ginja.it.store;

import ginja.core.store.ObjectStore;
import java.net.URI;
import java.util.Map;

/** A server of buckets on loopback. */
public interface StoreServer {
    /** One for each JVM, by a name that {@code ./dev drill --store} takes. */
    static StoreServer named(String name) {
        return switch (name) {
            case "s3" -> MinioServer.shared();
            case "seaweedfs" -> SeaweedServer.shared();
            case "azure" -> AzuriteServer.shared();
            case "gs" -> FakeGcsServer.shared();
            default -> throw new IllegalArgumentException("no such store: " + name);
        };
    }

    URI endpoint();

    /** Creates an empty bucket, and returns its name. */
    String newBucket();

    /** The URL of a store that is reached at this address, which may be a proxy's. */
    String url(String bucket, String prefix, URI through);

    /** What a Ginja process needs beside the URL. Those of all servers go together. */
    Map<String, String> environment();

    /** A store for the test's own use, which the caller closes. */
    ObjectStore open(String bucket, String prefix);
}
