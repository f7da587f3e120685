package ginja.it.store;

import static ginja.it.harness.Bucket.ALWAYS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import ginja.core.store.ObjectStore;
import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import ginja.it.harness.Outcome;
import ginja.it.store.FaultProxy.Fault;
import ginja.it.store.FaultProxy.Request;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The real program on each kind of store. */
@BlackBox
class StoreCommandsTest {
    private static final Predicate<Request> DELETE =
            request -> (request.path() + "?" + request.query()).matches(".*(\\?delete|batch).*");

    /** Over TLS, where the SDK would send checksums as trailers. */
    @Test
    @Tag("minio")
    @Tag("scenario-14")
    void anS3ServerWithAPrivateAuthorityAndNoNewChecksumsNeedsNoOtherSetting(Lab lab)
            throws IOException {
        MinioServer minio = MinioServer.shared();
        String bucket = minio.newBucket();
        FaultProxy network = lab.own(FaultProxy.overTls(minio.endpoint()));
        Ginja ginja =
                Ginja.on(lab, Ginja.home(), minio.url(bucket, "db", network.endpoint()))
                        .withEnvironment(minio.environment())
                        .withEnvironment(
                                Map.of(
                                        "AWS_CA_BUNDLE",
                                        PrivateAuthority.shared().bundleIn(lab.path(""))));
        Predicate<Request> modern =
                request ->
                        request.headers().keySet().stream()
                                        .anyMatch(
                                                name ->
                                                        name.matches(
                                                                "x-amz-(trailer|.*checksum.*)"))
                                || request.headers()
                                        .get("x-amz-content-sha256")
                                        .startsWith("STREAMING")
                                || (DELETE.test(request)
                                        && !request.headers().containsKey("content-md5"));

        checkBootCollectAndRestore(
                lab,
                ginja,
                network,
                lab.own(minio.open(bucket, "db")),
                () -> network.inject(modern, Fault.status(400, "InvalidRequest"), ALWAYS));

        assertThat(network.requests()).noneMatch(modern);
    }

    @ParameterizedTest
    @ValueSource(strings = {"azure", "gs", "seaweedfs"})
    @Tag("wide")
    @Tag("every-version")
    void everyCommandRunsOn(String kind, Lab lab) {
        Bucket bucket = new Bucket(lab, kind);

        checkBootCollectAndRestore(
                lab, Ginja.on(lab, bucket), bucket.network(), bucket.objects(), () -> {});
    }

    /** This is also where the program must find the SDKs, off its class path. */
    @ParameterizedTest
    @ValueSource(strings = {"azure", "gs"})
    @Tag("azurite")
    @Tag("fake-gcs")
    void aCheckPassesOn(String kind, Lab lab) {
        Bucket bucket = new Bucket(lab, kind);

        Outcome outcome = check(Ginja.on(lab, bucket), "--json").assertSuccess();

        JsonObject store = outcome.json().getAsJsonArray("stores").get(0).getAsJsonObject();
        assertThat(store.get("store").getAsString()).isEqualTo(bucket.url());
        assertThat(store.getAsJsonArray("steps"))
                .map(step -> step.getAsJsonObject())
                .filteredOn(step -> step.get("result").getAsString().equals("ok"))
                .map(step -> step.get("step").getAsString())
                .contains("list", "write", "read", "fencing", "order", "clock", "delete");
        assertThat(store.getAsJsonArray("steps").get(0).getAsJsonObject().keySet())
                .containsExactly("step", "result", "detail", "hint");
        assertThat(outcome.stderr()).isEmpty();
        assertThat(bucket.contents()).isEmpty();
    }

    @Test
    void aCheckLeavesNoDirectoryAndSaysWhatToFix(Lab lab) {
        Path disk = lab.directory("disk");
        Ginja ginja = Ginja.on(lab, Ginja.home(), "file://" + disk.resolve("db"));

        assertThat(check(ginja).assertSuccess().stdout()).endsWith("a mount can use this store\n");
        assertThat(disk).isEmptyDirectory();

        Outcome failed = check(ginja.withStore("file://" + disk.resolve("unmounted/db")));
        assertThat(failed.exitCode()).isEqualTo(1);
        assertThat(failed.stdout())
                .containsPattern("list +failed .*unmounted does not exist")
                .containsOnlyOnce("mount its disk")
                .endsWith("a mount cannot use this store\n");
    }

    private static void checkBootCollectAndRestore(
            Lab lab, Ginja ginja, FaultProxy network, ObjectStore objects, Runnable dialect) {
        // So the check leaves its objects in the boot's way, and the mount its garbage to gc.
        network.inject(DELETE, Fault.status(403, "AccessDenied"), ALWAYS);
        dialect.run();
        assertThat(check(ginja).assertSuccess().stdout()).containsPattern("delete +warning");

        Path data = lab.directory("data");
        lab.check(Command.shell("head -c 3000000 /dev/urandom >\"$1\"", data.resolve("large")));
        Mount mount = ginja.mount("--boot", data, "--retain=0", "--safety=1", "--no-encryption");
        lab.check(
                Command.shell(
                        "echo 1 >\"$1\"; sync \"$1\"; echo 2 >>\"$1\"; sync \"$1\"",
                        data.resolve("small")));
        mount.unmount();
        int before = objects.list("0", "", 100).size();

        network.clearFaults();
        dialect.run();
        Outcome collected = lab.run(ginja.onStores("gc", "--no-encryption")).assertSuccess();
        assertThat(collected.stderr()).doesNotContain("forbids");
        assertThat(objects.list("0", "", 100)).hasSizeLessThan(before);

        Path copy = lab.directory("copy");
        lab.check(ginja.onStores("restore", "--no-encryption", copy));
        assertThat(copy.resolve("large")).hasSameBinaryContentAs(data.resolve("large"));
        assertThat(copy.resolve("small")).hasContent("1\n2\n");
    }

    private static Outcome check(Ginja ginja, String... options) {
        return ginja.host()
                .run(
                        ginja.onStores("check")
                                .with((Object[]) options)
                                .after("unset GINJA_PASSPHRASE"));
    }
}
