package ginja.it.store;

import ginja.core.store.ObjectStore;
import ginja.core.store.StoreException;
import ginja.it.harness.Ports;
import java.io.File;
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
                                "-s3.port.grpc=" + grpcPort("s3", ports)));
        for (String part : List.of("master", "volume", "filer")) {
            arguments.add("-%s.port=%d".formatted(part, ports.next()));
            arguments.add("-%s.port.grpc=%d".formatted(part, grpcPort(part, ports)));
        }
        Map<String, String> environment = new HashMap<>(ENVIRONMENT);
        // Each bucket would otherwise start with seven volumes.
        environment.put("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1");
        ServerProcess process =
                new ServerProcess("GINJA_TEST_SEAWEEDFS", environment, arguments.toArray());
        process.await(() -> ServerProcess.ask("GET", endpoint(), "") != 0);
        // It answers before it has a volume, and after the first write it warms up for 15 s.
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

    /** With each such port goes a socket, whose place cannot be chosen. */
    private static int grpcPort(String part, Iterator<Integer> ports) {
        int port = ports.next();
        new File("/tmp/seaweedfs-%s-grpc-%d.sock".formatted(part, port)).deleteOnExit();
        return port;
    }

    private static boolean accepts(ObjectStore store) {
        try {
            store.put("first", new byte[1]);
            store.put("second", new byte[1]);
            return true;
        } catch (StoreException notYet) {
            return false;
        }
    }
}
