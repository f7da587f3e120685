package ginja.it.store;

import ginja.core.store.ObjectStore;
import ginja.core.store.StoreException;
import ginja.it.harness.Ports;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** SeaweedFS as a second S3 server, from {@code GINJA_TEST_SEAWEEDFS}. */
public final class SeaweedServer extends S3Server {
    private static SeaweedServer shared;

    private SeaweedServer(Iterator<Integer> ports) {
        super(URI.create("http://127.0.0.1:" + ports.next()));
        List<String> arguments =
                new ArrayList<>(
                        List.of(
                                "server",
                                "-dir=.",
                                "-ip=127.0.0.1",
                                "-master.peers=none",
                                "-master.telemetry=false",
                                "-master.volumeSizeLimitMB=256",
                                "-volume.max=1000",
                                "-filer.localSocket=filer.sock",
                                "-s3",
                                "-s3.localSocket=s3.sock",
                                "-s3.port.iceberg=0",
                                "-s3.port=" + endpoint().getPort(),
                                "-s3.port.grpc=" + ports.next()));
        for (String part : List.of("master", "volume", "filer")) {
            arguments.add("-%s.port=%d".formatted(part, ports.next()));
            arguments.add("-%s.port.grpc=%d".formatted(part, ports.next()));
        }
        Map<String, String> environment = new HashMap<>(ENVIRONMENT);
        // Each bucket would otherwise start with seven volumes.
        environment.put("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1");
        ServerProcess process =
                new ServerProcess("GINJA_TEST_SEAWEEDFS", environment, arguments.toArray());
        process.await(() -> ServerProcess.ask("GET", endpoint(), "") != 0);
        // It answers before its volume server has joined, and its locks work.
        try (ObjectStore first = open(newBucket(), "")) {
            process.await(() -> accepts(first));
        }
    }

    public static synchronized SeaweedServer shared() {
        if (shared == null) {
            shared = new SeaweedServer(Stream.generate(Ports::free).distinct().iterator());
        }
        return shared;
    }

    private static boolean accepts(ObjectStore store) {
        try {
            store.create("key", new byte[1 << 20]);
            return true;
        } catch (StoreException notYet) {
            return false;
        }
    }
}
