package ginja.it;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.assertj.core.api.Assertions.assertThat;

import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Child;
import ginja.it.harness.Command;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import ginja.it.store.FaultProxy.Fault;
import ginja.it.store.FaultProxy.Request;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A mount's credentials expire, and an agent writes new ones into their file. */
@BlackBox
@Tag("minio")
@Tag("scenario-11")
@Tag("scenario-13")
class CredentialRenewalTest {
    private static final Predicate<Request> EXPIRED =
            request -> request.headers().get("authorization").contains("Credential=expired/");

    @Test
    void statusNamesTheRefusalAndEachTryIsSignedAfresh(Lab lab) throws IOException {
        Bucket bucket = new Bucket(lab).withCheapKey();
        bucket.network().inject(EXPIRED, Fault.status(400, "ExpiredToken"), Bucket.ALWAYS);
        Path file = lab.path("credentials");
        String key = bucket.credentials().get("AWS_ACCESS_KEY_ID");
        String secret = bucket.credentials().get("AWS_SECRET_ACCESS_KEY");
        replace(file, key, secret);
        Path directory = lab.directory("data");
        Mount mount =
                Ginja.on(lab, Ginja.home(), bucket.url())
                        .withEnvironment(
                                Map.of(
                                        "AWS_SHARED_CREDENTIALS_FILE", file.toString(),
                                        "AWS_CONFIG_FILE", lab.path("no-config").toString(),
                                        "AWS_REGION", bucket.credentials().get("AWS_REGION")))
                        .mount("--boot", directory, "--safety=1");

        // MinIO has one user here, so the credentials that have expired are another's.
        replace(file, "expired", "old-secret");
        Child commit =
                lab.start(Command.shell("echo 1 >\"$1\"; sync \"$1\"", directory.resolve("notes")));
        mount.awaitStatus(
                "a stall that names the refusal",
                status ->
                        status.state().equals("stalled")
                                && status.errors().toString().contains("expired"));
        assertThat(commit.isAlive()).isTrue();
        assertThat(
                        bucket.network().requests().stream()
                                .filter(EXPIRED.and(request -> request.path().contains("/wal/")))
                                .map(request -> request.headers().get("x-amz-date"))
                                .distinct())
                .as("the times at which tries were signed")
                .hasSizeGreaterThan(1);

        replace(file, key, secret);
        commit.awaitExit().assertSuccess();
        assertThat(mount.status().state()).isEqualTo("protected");
        assertThat(bucket.logKeys()).isNotEmpty();
        assertThat(mount.process().stderr()).doesNotContain(secret, "old-secret");
    }

    private static void replace(Path file, String key, String secret) throws IOException {
        String profile =
                "[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n"
                        .formatted(key, secret);
        Files.move(Files.writeString(file.resolveSibling("next"), profile), file, ATOMIC_MOVE);
    }
}
