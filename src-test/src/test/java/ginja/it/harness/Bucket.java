package ginja.it.harness;

import ginja.core.format.KeyObject;
import ginja.core.platform.Platform;
import ginja.core.platform.SystemPlatform;
import ginja.core.repository.Repository;
import ginja.core.store.ObjectStore;
import ginja.core.store.RetryingStore;
import ginja.core.store.StoredObject;
import ginja.it.store.FaultProxy;
import ginja.it.store.FaultProxy.Request;
import ginja.it.store.MinioServer;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** A MinIO bucket, and one machine's network path to it. */
public final class Bucket {
    public static final Predicate<Request> LOG_UPLOAD = request("PUT", "/wal/");
    public static final Predicate<Request> LOG_DOWNLOAD = request("GET", "/wal/");
    public static final Predicate<Request> PACK_UPLOAD = request("PUT", "/pack-");
    public static final Predicate<Request> MANIFEST_UPLOAD = request("PUT", "/manifest");
    public static final Predicate<Request> ROOT_UPLOAD = request("PUT", "/root/");

    /** As the number of times to inject a fault: until the faults are cleared. */
    public static final int ALWAYS = Integer.MAX_VALUE;

    private static final String PREFIX = "main";
    private static final int PAGE_KEYS = 1000;

    private final Lab lab;
    private final String name;
    private final FaultProxy network;
    private final ObjectStore objects;

    public Bucket(Lab lab) {
        this(lab, MinioServer.shared().newBucket());
    }

    private Bucket(Lab lab, String name) {
        this.lab = lab;
        this.name = name;
        network = lab.own(FaultProxy.to(MinioServer.shared().endpoint()));
        objects = lab.own(MinioServer.shared().open(name, PREFIX));
    }

    /** The same bucket over a network path of its own. */
    public Bucket fromAnotherMachine() {
        return new Bucket(lab, name);
    }

    /**
     * Leaves a key for a boot to adopt. Opening one of the real cost is a third of a short
     * command's time.
     */
    public Bucket withCheapKey() {
        Platform platform = new SystemPlatform();
        Repository.create(
                new RetryingStore(objects, platform, false),
                platform,
                Ginja.PASSPHRASE,
                new KeyObject.Cost(8, 1, 1));
        return this;
    }

    public static String url(String bucketName, URI endpoint) {
        return "s3://%s/%s?endpoint=%s".formatted(bucketName, PREFIX, endpoint);
    }

    public String url() {
        return url(name, network.endpoint());
    }

    public Map<String, String> credentials() {
        return MinioServer.shared().environment();
    }

    public FaultProxy network() {
        return network;
    }

    public long count(Predicate<Request> kind) {
        return network.requests().stream().filter(kind).count();
    }

    /** The store itself, past the network's faults. */
    public ObjectStore objects() {
        return objects;
    }

    /** Every key with its size and time. */
    public List<StoredObject> contents() {
        List<StoredObject> all = new ArrayList<>();
        List<StoredObject> page;
        do {
            page = objects.list("", all.isEmpty() ? "" : all.get(all.size() - 1).key(), PAGE_KEYS);
            all.addAll(page);
        } while (page.size() == PAGE_KEYS);
        return all;
    }

    public List<String> logKeys() {
        return contents().stream().map(StoredObject::key).filter(k -> k.contains("/wal/")).toList();
    }

    private static Predicate<Request> request(String method, String inPath) {
        return request -> request.method().equals(method) && request.path().contains(inPath);
    }
}
