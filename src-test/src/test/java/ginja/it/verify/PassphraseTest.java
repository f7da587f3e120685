package ginja.it.verify;

import static org.assertj.core.api.Assertions.assertThat;

import ginja.core.store.StoredObject;
import ginja.it.harness.BlackBox;
import ginja.it.harness.Bucket;
import ginja.it.harness.Ginja;
import ginja.it.harness.Lab;
import ginja.it.harness.Mount;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@BlackBox
@Tag("minio")
@Tag("wide")
class PassphraseTest {
    @Test
    void onlyTheKeyObjectChangesAndTheMountGoesOn(Lab lab) throws IOException {
        Bucket bucket = new Bucket(lab);
        Ginja old = Ginja.on(lab, bucket);
        Ginja changed = old.withEnvironment(Map.of("GINJA_PASSPHRASE", "nouvelle clé"));
        Path directory = lab.directory("data");
        Files.writeString(directory.resolve("before"), "1");
        Mount mount = old.mount("--boot", directory);
        List<StoredObject> before = bucket.contents();
        Path file = Files.writeString(lab.path("new"), "nouvelle clé\r\n");

        old.run("passphrase", "--store", old.store()).assertRefusal(2, "GINJA_NEW_PASSPHRASE");
        changed.run("passphrase", "--store", old.store(), "--new-passphrase-file", file)
                .assertRefusal(1, "wrong passphrase");
        old.run("passphrase", "--store", old.store(), "--new-passphrase-file", file)
                .assertSuccess();

        assertThat(bucket.contents())
                .hasSameSizeAs(before)
                .filteredOn(object -> !before.contains(object))
                .extracting(StoredObject::key)
                .containsExactly("key/0000000002");
        Files.writeString(directory.resolve("after"), "2");
        mount.unmount();
        old.restore(lab.path("copy")).assertRefusal(1, "wrong passphrase");
        changed.mount("--recover", lab.path("copy"), "--take-over");
        assertThat(lab.path("copy/before")).hasContent("1");
        assertThat(lab.path("copy/after")).hasContent("2");
    }
}
