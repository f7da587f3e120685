package ginja.it.history;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.core.format.Keys;
import ginja.it.harness.BlackBox;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Outcome;
import ginja.it.harness.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the commands say as a bucket's rule takes more and more, and of a bit that rots. */
@BlackBox
@Tag("scenario-16")
class ExpiryRuleTest {
    @Test
    void verifyExitsWithDamageAndTheLastObjectStillKeepsTheStoreFromSeemingEmpty(Lab lab)
            throws IOException {
        Path bucket;
        List<String> keys;
        try (Notebook notebook = new Notebook(lab.directory("notebook"), null)) {
            notebook.commit();
            notebook.unmount();
            notebook.reboot(null);
            notebook.commit();
            bucket = notebook.bucket;
            keys = notebook.keys("");
        }
        Ginja ginja = Ginja.on(lab, Ginja.home(), bucket.toUri().toString());
        String seal = Keys.log(1, 2);
        String batch = Keys.log(1, 1);
        byte[] rotten = Files.readAllBytes(bucket.resolve(batch));
        rotten[5] ^= 2;
        Files.write(bucket.resolve(batch), rotten);
        Files.delete(bucket.resolve(seal));

        Outcome verified = run(ginja, "verify");
        assertThat(verified.exitCode()).as("%s", verified).isEqualTo(3);
        assertThat(verified.stdout())
                .contains(seal + " is missing", batch + " has a damaged format version");

        String newest =
                keys.stream()
                        .filter(key -> key.contains("/wal/"))
                        .max(String::compareTo)
                        .orElseThrow();
        for (String key : keys) {
            if (!key.equals(newest)) {
                Files.deleteIfExists(bucket.resolve(key));
            }
        }
        List<String> left = Tree.fingerprint(lab, bucket);
        for (String command : List.of("verify", "list", "gc")) {
            Outcome outcome = run(ginja, command);
            assertThat(outcome.exitCode()).as("%s", outcome).isEqualTo(3);
            assertThat(outcome.output()).contains(Keys.FIRST_KEY + " is missing", "expiry rule");
        }
        ginja.failToMount("--auto", lab.directory("empty"), "--no-encryption")
                .assertRefusal(3, Keys.FIRST_KEY);
        assertThat(Tree.fingerprint(lab, bucket)).isEqualTo(left);
    }

    private static Outcome run(Ginja ginja, String command) {
        return ginja.run(command, "--store", ginja.store(), "--no-encryption");
    }
}
